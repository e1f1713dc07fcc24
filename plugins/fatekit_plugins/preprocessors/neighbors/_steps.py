"""The steps of `neighbors`."""

import numpy as np
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.connectivities import neighbor_matrix, umap_connectivities
from fatekit.numerics.knn import nearest_neighbors
from fatekit.numerics.pca import principal_components
from fatekit_spec import keys

from .._inputs import representation, require_finite, variable_genes

_COMPONENTS = 30
_MOST_COPIES = 10  # more identical cells than this hold a walk as a terminal state does


def has_sound_graph(adata: AnnData, context: spec.Context) -> bool:
    """Whether the input has a graph worth keeping. Warn about one that is not."""
    if keys.GRAPH not in adata.obsp:
        return False
    try:
        graph = spec.neighbor_graph(adata)
    except spec.DataError as problem:
        context.warn(str(problem))
        return False
    if "neighbors" not in adata.uns and _looks_thinned(graph):
        context.warn(
            f"The graph in obsp[{keys.GRAPH!r}] looks left over from before the cells were subset, "
            "so it is rebuilt. To keep it, set preprocessor.neighbors.rebuild=false."
        )
        return False
    return True


def _looks_thinned(graph: spec.Sparse) -> bool:
    """Recognise a subset of a k-nearest-neighbour graph that has no record of its k.

    In the whole graph no cell has under k neighbours, and many have just k. Taking cells away
    wears that floor down to a thin tail.
    """
    degrees = np.diff(graph.indptr)
    if np.median(degrees) == degrees.max():  # a lattice, whose rim is a thin tail too
        return False
    strongest = np.maximum.reduceat(graph.data, graph.indptr[:-1][degrees > 0])
    has_knn_weights = np.isclose(strongest, 1).mean() > 0.25  # all ones, or UMAP's
    return bool(has_knn_weights and np.mean(degrees == degrees.min()) < 0.02)


def coordinates(adata: AnnData, use_rep: str | None, n_pcs: int | None) -> spec.Array:
    """Return the principal components that distances are measured in."""
    if use_rep is None and keys.PCA in adata.obsm:
        is_enough = (n_pcs or 0) <= adata.obsm[keys.PCA].shape[1]
        use_rep = keys.PCA if is_enough or adata.X is None else None
    if use_rep is None or use_rep == "X":
        if adata.X is None:
            raise spec.DataError("There is neither X nor X_pca to build a graph on. Set `use_rep`.")
        require_finite(adata.X, "X", adata)
        if use_rep == "X":
            return principal_components(adata.X, n_pcs or adata.n_vars)
        return principal_components(adata.X, n_pcs or _COMPONENTS, variable_genes(adata))
    points = representation(adata, use_rep)[:, :n_pcs]
    # With all its components, a space is only rotated: distances stay as they are.
    return points if use_rep == keys.PCA else principal_components(points, points.shape[1])


def batch_numbers(adata: AnnData, key: str) -> spec.Array:
    """Return each cell's batch, numbered from 0."""
    batches = spec.cluster_labels(adata, key)
    if batches.isna().any():
        raise spec.DataError(
            f"obs[{key!r}] gives no batch for the cells "
            f"{spec.sample_of(adata.obs_names[batches.isna()])}. Label them, or remove them."
        )
    if (count := len(batches.cat.categories)) > max(1, adata.n_obs // 5):
        raise spec.DataError(
            f"obs[{key!r}] has {count} values for {adata.n_obs} cells, too many to be batches."
        )
    return batches.cat.codes.to_numpy()


def with_graph(adata: AnnData, n_neighbors: int, context: spec.Context) -> AnnData:
    """Return `adata` with the graph of `X_pca`, and without any pile of identical cells."""
    points = adata.obsm[keys.PCA]
    if not np.ptp(points, axis=0).any():
        raise spec.DataError("All cells are identical, so none is nearer than another.")
    neighbors, distances = nearest_neighbors(points, n_neighbors - 1)
    is_piled = distances[:, :_MOST_COPIES].max(axis=1) == 0
    if is_piled.any():
        adata = _without_piles(adata, is_piled, context)
        neighbors, distances = nearest_neighbors(adata.obsm[keys.PCA], n_neighbors - 1)
    _store_graph(adata, neighbors, distances)
    return adata


def _without_piles(adata: AnnData, is_piled: spec.Array, context: spec.Context) -> AnnData:
    problem = (
        f"{is_piled.sum()} of {adata.n_obs} cells have so many identical copies that they would "
        f"look like terminal states: {spec.sample_of(adata.obs_names[is_piled])}."
    )
    if is_piled.mean() > 0.5:
        raise spec.DataError(f"{problem} Remove the copies, or use more genes.")
    context.warn(f"{problem} They get no results; to include them, keep one cell of each kind.")
    return adata[~is_piled].copy()


def _store_graph(adata: AnnData, neighbors: spec.Array, distances: spec.Array) -> None:
    """Write the graph as scanpy does, so that its functions and scVelo's accept it."""
    # At full weight, a few copies of a cell would use up all of its weight and trap a walk.
    copies_last = np.where(distances > 0, distances, distances[:, -1:])
    adata.obsp[keys.GRAPH] = umap_connectivities(neighbors, copies_last)
    adata.obsp[keys.DISTANCES] = neighbor_matrix(neighbors, distances)
    adata.uns["neighbors"] = {
        "connectivities_key": keys.GRAPH,
        "distances_key": keys.DISTANCES,
        "params": {
            "n_neighbors": neighbors.shape[1] + 1,
            "method": "umap",
            "metric": "euclidean",
            "use_rep": keys.PCA,
        },
    }
