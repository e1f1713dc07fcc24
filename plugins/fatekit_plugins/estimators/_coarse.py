"""The chain between macrostates."""

import numpy as np

from fatekit_spec import Array, Sparse

# An eigenvalue this close to 1 cannot be told from it.
_NUMERICALLY_CLOSED = 1e-8


def coarse_matrix(matrix: Sparse, memberships: Array, weights: Array) -> Array:
    """Return (χᵀDχ)⁻¹ χᵀDPχ. Its rows sum to 1; overlapping states can make entries negative."""
    weighted = memberships.T * weights
    # Least squares, since surplus states can be combinations of the others.
    coarse: Array = np.linalg.lstsq(weighted @ memberships, weighted @ (matrix @ memberships))[0]
    return coarse


def long_run(coarse: Array, start: Array) -> Array:
    """Return the stationary distribution that `start` tends to: unique even with several sinks."""
    left, singular, right = np.linalg.svd(coarse - np.eye(len(coarse)))
    is_null = singular <= max(singular[-1], _NUMERICALLY_CLOSED)
    left, right = left[:, is_null].T, right[is_null].T
    limit = (start @ right @ np.linalg.solve(left @ right, left)).clip(0)
    return np.asarray(limit / limit.sum())
