"""The neighbour graph of an AnnData."""

import numpy as np
import scipy.sparse
from anndata import AnnData

from . import keys
from .arrays import Array, Sparse
from .errors import DataError

# Approximate searches leave the odd cell short of neighbours.
_TOLERATED_SHARE = 1e-3


def neighbor_graph(adata: AnnData) -> Sparse:
    """Return the connectivities as CSR. A graph that cannot be trusted is a `DataError`."""
    if keys.GRAPH not in adata.obsp:
        raise DataError(f"The data has no obsp[{keys.GRAPH!r}]. Add the preprocessor 'neighbors'.")
    graph = scipy.sparse.csr_matrix(adata.obsp[keys.GRAPH])
    if problem := _bad_weights(graph) or _lost_neighbors(adata, graph):
        raise DataError(
            f"The graph in obsp[{keys.GRAPH!r}] {problem}. "
            "The preprocessor 'neighbors' rebuilds it."
        )
    return graph


def _bad_weights(graph: Sparse) -> str | None:
    if graph.data.min(initial=0) >= 0 and np.isfinite(graph.data.max(initial=0)):
        return None
    return "has negative, NaN or infinite weights"


def _lost_neighbors(adata: AnnData, graph: Sparse) -> str | None:
    """Compare the cells' neighbours with the number that scanpy's record in `uns` promises."""
    recorded = adata.uns.get("neighbors", {}).get("params", {}).get("n_neighbors")
    if recorded is None:
        return None
    promised = min(int(np.ravel(recorded)[0]), adata.n_obs) - 1
    kept: Array = np.diff(graph.indptr)
    # Weights that underflow drop out of one matrix, and distances of zero out of the other.
    if keys.DISTANCES in adata.obsp:
        kept = np.maximum(kept, np.diff(scipy.sparse.csr_matrix(adata.obsp[keys.DISTANCES]).indptr))
    short = np.count_nonzero(kept < promised)
    if short <= _TOLERATED_SHARE * adata.n_obs:
        return None
    return (
        f"is left over from before the cells were subset: {short} of {adata.n_obs} cells "
        f"have fewer than the {promised} neighbours that uns['neighbors'] records"
    )
