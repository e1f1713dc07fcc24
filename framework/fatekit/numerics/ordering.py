"""Orders of cells that keep neighbours close in memory."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from fatekit_spec import Array, Sparse


def locality_order(graph: Sparse) -> Array:
    """Return the cells in an order that makes a sweep over the edges cache-friendly."""
    # Any order is correct, so a graph that is only nearly symmetric need not be symmetrised.
    order: Array = reverse_cuthill_mckee(graph, symmetric_mode=True)
    return order


def reordered(matrix: Sparse, order: Array) -> Sparse:
    """Return `matrix[order][:, order]`, with the entries of each row left unsorted."""
    rows = matrix[order]
    rank = np.empty(len(order), rows.indices.dtype)
    rank[order] = np.arange(len(order))
    return scipy.sparse.csr_matrix((rows.data, rank.take(rows.indices), rows.indptr), rows.shape)
