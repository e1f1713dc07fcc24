"""The cells that a user means by a root."""

import numpy as np
import scipy.sparse
from anndata import AnnData

from fatekit_spec import Array, DataError, cluster_labels, unknown
from fatekit_spec.states import CORE_SIZE


def check_root(root: str, adata: AnnData, cluster_key: str | None) -> None:
    """Refuse a root that is no cluster, cell or gene."""
    clusters = list(cluster_labels(adata, cluster_key).cat.categories) if cluster_key else []
    if not (root in clusters or root in adata.obs_names or root in adata.var_names):
        hint = "" if cluster_key else " If it is a cluster, set cluster_key."
        choices = [*clusters, *adata.var_names]
        raise DataError(unknown("cluster, cell or gene", root, choices) + hint)


def root_cells(root: str, adata: AnnData, cluster_key: str | None) -> Array:
    """Return the positions of a cluster's cells, of one cell, or of those that a gene marks.

    A gene marks the cluster with its highest mean or, without clusters, its highest cells.
    """
    check_root(root, adata, cluster_key)
    clusters = None if cluster_key is None else cluster_labels(adata, cluster_key)
    if clusters is not None and root in clusters.cat.categories:
        return np.flatnonzero(clusters == root)
    if root in adata.obs_names:
        return np.flatnonzero(adata.obs_names == root)

    column = adata.X[:, [adata.var_names.get_loc(root)]]
    level = np.ravel(column.toarray() if scipy.sparse.issparse(column) else column)
    if level.min() == level.max():
        raise DataError(f"The gene {root!r} is the same in every cell. Choose another root.")
    if clusters is None:
        threshold = np.sort(level)[-CORE_SIZE:][0]
        return np.flatnonzero((level >= threshold) & (level > level.min()))
    means = (
        clusters.to_frame("cluster").assign(level=level).groupby("cluster", observed=True).mean()
    )
    return np.flatnonzero(clusters == means["level"].idxmax())
