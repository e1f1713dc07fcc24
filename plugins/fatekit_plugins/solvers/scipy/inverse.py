"""Inverses of `shift I - matrix`, for the chains that plain iteration is slow on.

A chain that is only a few cells wide has sparse factors. In a wider one, what is slow is smooth, so
it shows in a much smaller chain between neighbourhoods, and a few sweeps put the rest right.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, splu

from fatekit.numerics.compiled import jit, quiet_blas
from fatekit.numerics.groups import summed_by_group
from fatekit.numerics.ordering import locality_order, reordered
from fatekit.numerics.products import recur
from fatekit_spec import Array, Sparse

Operator = Callable[[Array], Array]

SWEEPS_PER_INVERSE = 20
"""What a step with an inverse counts as, against a limit on sweeps."""

# Factorising may take about a second, and as long as some hundred sweeps beyond that.
_FREE_OPERATIONS, _OPERATIONS_AN_ENTRY = 1e9, 500
_SMOOTHING_SWEEPS = 3
# A cell founds a neighbourhood if this share of its walks goes to cells that have none.
_UNCLAIMED_SHARE = 0.9


def iterate(
    matrix: Sparse, shift: float, rough: Operator, steps: int, rhs: Array, reduction: float
) -> Array:
    """Solve `(shift I - matrix) X = rhs` by BiCGSTAB, helped by a `rough` inverse.

    The columns are taken as one long vector, so that they share every sweep.
    """

    def flat(operator: Operator) -> LinearOperator:
        shape = rhs.size, rhs.size
        return LinearOperator(shape, lambda x: operator(x.reshape(rhs.shape)).ravel(), dtype=float)

    system = flat(lambda block: recur(matrix, block, np.zeros_like(rhs), -1, own=shift))
    # SciPy's tests for breakdown are absolute, so a small residual is scaled up.
    scale = np.linalg.norm(rhs) or 1
    with np.errstate(all="ignore"), quiet_blas():
        solution: Array = bicgstab(
            system, rhs.ravel() / scale, rtol=reduction, maxiter=steps, M=flat(rough)
        )[0]
    solution *= scale
    return np.nan_to_num(solution, copy=False, posinf=0, neginf=0).reshape(rhs.shape)


def rough_inverses(matrix: Sparse) -> Callable[[float], Operator]:
    """Return a function from a shift to an approximate inverse, which is exact if that is cheap."""
    pattern = matrix + matrix.T + scipy.sparse.identity(matrix.shape[0], format="csr")
    order = locality_order(pattern)
    rank = np.argsort(order)
    band = rank - np.minimum.reduceat(rank[pattern.indices], pattern.indptr[:-1]).astype(float)
    if band @ band <= _FREE_OPERATIONS + _OPERATIONS_AN_ENTRY * matrix.nnz:
        return partial(_factorised, reordered(matrix, order), order, rank)

    groups = _neighborhoods(pattern.indptr, pattern.indices, pattern.data)
    sizes = np.bincount(groups)
    means = scipy.sparse.csr_matrix((1 / sizes[groups], (groups, np.arange(len(groups)))))
    coarse_inverses = rough_inverses(
        scipy.sparse.diags(1 / sizes) @ summed_by_group(matrix, groups)
    )

    def inverse(shift: float) -> Operator:
        coarse = coarse_inverses(shift)

        def apply(block: Array) -> Array:
            solution: Array = coarse(means @ block)[groups]
            for _ in range(_SMOOTHING_SWEEPS):
                solution = recur(matrix, solution, block.copy(), 1 / shift, kept=1 / shift)
            return solution

        return apply

    return inverse


def _factorised(banded: Sparse, order: Array, rank: Array, shift: float) -> Operator:
    # The matrix is diagonally dominant, so it needs no pivoting and its factors stay in the band.
    system = (shift * scipy.sparse.identity(len(order), format="csr") - banded).tocsc()
    factors = splu(system, "NATURAL", diag_pivot_thresh=0)
    return lambda block: np.ascontiguousarray(factors.solve(block[order])[rank])


@jit
def _neighborhoods(indptr: Array, indices: Array, weights: Array) -> Array:
    """Number groups that each hold a founder, its free neighbours, and the cells left between."""
    founded, count = np.full(len(indptr) - 1, -1, np.int32), 0
    for cell in range(len(founded)):
        free = total = 0.0
        for edge in range(indptr[cell], indptr[cell + 1]):
            if indices[edge] != cell:
                total += weights[edge]
                free += weights[edge] * (founded[indices[edge]] < 0)
        if founded[cell] < 0 and free >= _UNCLAIMED_SHARE * total:
            for edge in range(indptr[cell], indptr[cell + 1]):
                if founded[indices[edge]] < 0:
                    founded[indices[edge]] = count
            count += 1
    groups = founded.copy()
    for cell in range(len(founded)):
        strongest = 0.0
        for edge in range(indptr[cell], indptr[cell + 1]):
            if founded[cell] < 0 and founded[indices[edge]] >= 0 and weights[edge] > strongest:
                strongest, groups[cell] = weights[edge], founded[indices[edge]]
    return groups
