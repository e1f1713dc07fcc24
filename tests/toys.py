"""Small inputs whose right answers are known."""

import anndata
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.spatial import KDTree

import fatekit_spec as spec


def chain_of(weights):
    return spec.Chain.from_weights(weights, pd.Index([f"c{i}" for i in range(weights.shape[0])]))


def symmetric_knn(points, k=15):
    nearest = KDTree(points).query(points, k + 1)[1][:, 1:]
    rows = np.repeat(np.arange(len(points)), k)
    graph = sp.csr_matrix((np.ones(rows.size), (rows, nearest.ravel())), (len(points),) * 2)
    return graph.maximum(graph.T)


def y_shape(seed=0, n_cells=300):
    """A stem P that forks into A and B at t = 0.4, with its graph, true time and clusters."""
    rng = np.random.default_rng(seed)
    time, sign = rng.random(n_cells), rng.choice([-1, 1], n_cells)
    points = np.c_[time, sign * np.maximum(time - 0.4, 0)] + rng.normal(0, 0.02, (n_cells, 2))
    clusters = np.where(time < 0.4, "P", np.where(sign > 0, "A", "B"))
    obs = pd.DataFrame(
        {"time": time, "clusters": pd.Categorical(clusters)},
        index=[f"c{i}" for i in range(n_cells)],
    )
    return anndata.AnnData(
        points, obs=obs, obsm={"X_pca": points}, obsp={"connectivities": symmetric_knn(points)}
    )


def forward_chain(adata, bias=5.0):
    """A walk on the graph that prefers later cells `bias` to one."""
    edges = adata.obsp["connectivities"].tocoo()
    time = adata.obs["time"].to_numpy()
    weights = np.where(time[edges.col] > time[edges.row], bias, 1.0)
    matrix = sp.csr_matrix((weights, (edges.row, edges.col)), edges.shape)
    return spec.Chain.from_weights(matrix, adata.obs_names)


def line(n):
    """An unbiased walk on a path with absorbing ends."""
    matrix = sp.diags([0.5, 0.5], [-1, 1], (n, n)).tolil()
    matrix[0, 1] = matrix[-1, -2] = 0
    return chain_of(matrix.tocsr())


def blocks(coarse, size=40):
    """Each entry of a stochastic matrix spread evenly over a block."""
    return chain_of(np.kron(coarse, np.ones((size, size))))
