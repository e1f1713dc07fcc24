"""Sparse factorisation, for the chains that iteration is slow on.

A long, thin chain mixes slowly for the same reason that its factors are sparse: every cell's
neighbours are close to it in one ordering.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import splu

from fatekit.numerics.ordering import locality_order, reordered
from fatekit_spec import Array, Sparse

PATIENCE = 400
"""The sweeps over the matrix after which iteration counts as slow."""

# In the band of each factor: about 5 GiB and two minutes.
_MOST_ENTRIES, _MOST_OPERATIONS = 2e8, 1e11


def shifted_inverse(matrix: Sparse, shift: float) -> Callable[[Array], Array] | None:
    """Return a function that applies `(shift I - matrix)⁻¹`, or None if that costs too much."""
    identity = scipy.sparse.identity(matrix.shape[0], format="csr")
    pattern = matrix + matrix.T + identity
    order = locality_order(pattern)
    pattern = reordered(pattern, order)
    band = np.arange(len(order), dtype=float)
    band -= np.minimum.reduceat(pattern.indices, pattern.indptr[:-1])
    if band.sum() > _MOST_ENTRIES or band @ band > _MOST_OPERATIONS:
        return None
    # The matrix is diagonally dominant, so it needs no pivoting and its factors stay in the band.
    system = (shift * identity - reordered(matrix, order)).tocsc()
    factors, rank = splu(system, "NATURAL", diag_pivot_thresh=0), np.argsort(order)
    return lambda block: np.ascontiguousarray(factors.solve(block[order])[rank])
