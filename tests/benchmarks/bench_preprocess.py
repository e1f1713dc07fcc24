"""From raw counts to a graph and velocities, beside scanpy and scVelo."""

import anndata
import numpy as np
from scipy.spatial.distance import cdist
from timing import PEERS, SHARED, Row, in_peer, seconds, simulated

import fatekit as fk
from fatekit_plugins.preprocessors import Leiden, Neighbors, Normalize, Umap, Velocity


def prepare(adata):
    for step in (Normalize(), Neighbors(), Velocity()):
        adata = step.run(adata, fk.context())
    return adata


def recall(adata):
    """The share of the true neighbours of 1,000 random cells that the graph has."""
    points, found = adata.obsm["X_pca"], adata.obsp["distances"]
    shares = []
    for cell in np.random.default_rng(0).choice(adata.n_obs, 1000, replace=False):
        true = np.argpartition(cdist(points[[cell]], points)[0], 29)[:30]
        shares.append(np.isin(true[true != cell], found[cell].indices).mean())
    return np.mean(shares)


def beside_peer(label, path, target=None):
    adata = anndata.read_h5ad(path)
    peer = in_peer(PEERS / "prepare_scvelo.py", path)["seconds"]
    ours = seconds(lambda: prepare(adata), repeats=2)
    return Row(f"{label}: raw counts to PCA, graph and velocities", ours, peer, target)


def compare(cells=100_000):
    path, label = simulated(cells), f"{cells:,} cells"
    yield beside_peer("Pancreas", SHARED / "data/pancreas_2531.h5ad")
    yield beside_peer(label, path, target=10)
    ready = prepare(anndata.read_h5ad(path))
    yield Row(f"{label}: neighbour recall", 100 * recall(ready), unit="%")
    yield Row(f"{label}: already prepared", seconds(lambda: prepare(ready)))
    for step in (Leiden(), Umap()):
        ours = seconds(lambda step=step: step.run(ready, fk.context()), repeats=2)
        yield Row(f"{label}: {step.name}", ours)
