"""The neighbour graph of an AnnData."""

import scipy.sparse
from anndata import AnnData

from . import keys
from .arrays import Sparse


def neighbor_graph(adata: AnnData) -> Sparse:
    """Return the connectivities as CSR."""
    return scipy.sparse.csr_matrix(adata.obsp[keys.GRAPH])
