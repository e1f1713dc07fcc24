"""Solve (I - Q) X = B for all columns at once."""

from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, bicgstab
from threadpoolctl import threadpool_limits

from fatekit.numerics.products import recur
from fatekit_spec import Array, Sparse

from ..accuracy import is_accurate, refine
from .direct import PATIENCE, shifted_inverse

# Keeps the factors regular where a leak is lost to rounding; refinement removes its effect.
_SHIFT = 1 + 1e-15


def solve(matrix: Sparse, rhs: Array, max_sweeps: int) -> tuple[Array, float]:
    """Return the solution and a bound on its error: by iteration, unless that proves slow."""
    solution, error = refine(matrix, rhs, partial(_iterate, matrix, min(PATIENCE, max_sweeps)))
    if is_accurate(error):
        return solution, error
    if inverse := shifted_inverse(matrix, _SHIFT):
        return refine(matrix, rhs, lambda block, _: inverse(block))
    return refine(matrix, rhs, partial(_iterate, matrix, max_sweeps))


def _iterate(matrix: Sparse, sweeps: int, rhs: Array, reduction: float) -> Array:
    """Run BiCGSTAB on the columns as one long vector, so that they share every sweep."""

    def apply(vector: Array) -> Array:
        return recur(matrix, vector.reshape(rhs.shape), np.zeros_like(rhs), -1, own=1).ravel()

    system = LinearOperator((rhs.size, rhs.size), apply, dtype=float)
    # SciPy's tests for breakdown are absolute, so a small residual is scaled up.
    scale = np.linalg.norm(rhs) or 1
    # BLAS threads gain nothing on dot products, and spin on the cores that the sweeps need.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        solution: Array = bicgstab(
            system, rhs.ravel() / scale, rtol=reduction, maxiter=sweeps // 2
        )[0]
    solution *= scale
    return np.nan_to_num(solution, copy=False, posinf=0, neginf=0).reshape(rhs.shape)
