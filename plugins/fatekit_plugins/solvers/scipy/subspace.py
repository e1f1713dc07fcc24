"""Leading Schur vectors by filtered subspace iteration.

A block of vectors, somewhat wider than asked for, is multiplied by a function of the matrix that
favours the leading eigenvalues, and the matrix is projected onto it. Unlike a Krylov method that
starts from one vector, this finds every copy of a repeated eigenvalue.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from fatekit.numerics.compiled import quiet_blas
from fatekit.numerics.products import recur, whole_lanes
from fatekit_spec import Array, Schur, Sparse

from ..accuracy import AIMED_RESIDUAL, WORST_RESIDUAL, too_few_converged
from ..projection import Projection, Which, project
from .chebyshev import Filter
from .inverse import SWEEPS_PER_INVERSE, Operator, iterate, rough_inverses

_WIDENINGS = 2
_MOST_IDLE_ROUNDS = 6
# Up to this many cells, a dense decomposition takes seconds.
_LAST_RESORT_SIZE = 1500
# An inverse favours what is near 1, which is what leads only if the wanted eigenvalues are too.
_NEAR_ONE = 0.01
# Polynomials get this many sweeps, but none once the whole block proves to be this near to 1.
_PATIENCE, _CROWDED = 400, 0.003
_INNER_STEPS, _INNER_REDUCTION = 10, 0.1


def partial_schur(matrix: Sparse, count: int, which: Which, max_sweeps: int) -> Schur:
    """Return the leading Schur vectors, retrying with a wider block when the iteration stalls."""
    size = matrix.shape[0]
    # The start is arbitrary, and does not show in the converged result.
    rng = np.random.default_rng(0)
    iteration = _Iteration(matrix, count, which)
    block, width = np.empty((size, 0)), whole_lanes(count + max(6, count // 2))
    for widenings_left in range(_WIDENINGS, -1, -1):
        if size <= 3 * width:
            return project(matrix, np.eye(size), count, which).leading
        block = np.hstack([block, rng.random((size, width - block.shape[1])) - 0.5])
        with quiet_blas():
            found = iteration.run(block, max_sweeps, may_stall=widenings_left > 0)
        if found.residuals.max() <= WORST_RESIDUAL:
            return found.leading
        block, width = found.whole.vectors, 2 * width
    if size <= _LAST_RESORT_SIZE:
        return project(matrix, np.eye(size), count, which).leading
    raise too_few_converged(found.residuals, count)


class _Iteration:
    """Filters with polynomials, and with an inverse once the chain has proved slow."""

    def __init__(self, matrix: Sparse, count: int, which: Which) -> None:
        self.matrix, self.count, self.which = matrix, count, which
        self.filter = Filter(matrix, which)
        self.sweeps = 0
        self.inverses: Callable[[float], Operator] | None = None
        self.inverse: Operator | None = None
        self.shift = np.inf

    def run(self, block: Array, max_sweeps: int, *, may_stall: bool) -> Projection:
        """Iterate until converged, out of sweeps, or several rounds have not gained a digit."""
        found = self._project(self.filter.start(block))
        best, idle_rounds = np.inf, 0
        while (residual := found.residuals.max()) > AIMED_RESIDUAL:
            best, idle_rounds = (residual, 0) if residual < best / 10 else (best, idle_rounds + 1)
            if self.sweeps >= max_sweeps or (may_stall and idle_rounds == _MOST_IDLE_ROUNDS):
                break
            found = self._project(self._improve(found))
            # Strong drift makes the last eigenvalues so sensitive that rounding sets a floor.
            if residual / 2 < found.residuals.max() <= WORST_RESIDUAL:
                break
        return found

    def _improve(self, found: Projection) -> Array:
        gap = abs(1 - found.last_rank)
        is_slow = self.sweeps > _PATIENCE or found.ranks.min() > 1 - _CROWDED
        if self.inverse or (is_slow and self.which == "real" and gap < _NEAR_ONE):
            self.sweeps += SWEEPS_PER_INVERSE
            return self._inverted(found.whole, gap)
        block = self.filter.apply(found)
        self.sweeps += self.filter.degree
        return block

    def _inverted(self, basis: Schur, gap: float) -> Array:
        """Return a block that spans the inverse times `basis`.

        Only a correction is solved for, so its relative error need not be small.
        """
        # Any nearer to 1, and the system would be too close to singular for a rough inverse.
        if 1 + gap < self.shift and self.shift > 1 + 1e-11:
            self.shift = 1 + gap / 3 + 1e-12
            self.inverses = self.inverses or rough_inverses(self.matrix)
            self.inverse = self.inverses(self.shift)
        assert self.inverse
        residuals = recur(self.matrix, basis.vectors, basis.vectors @ basis.form, kept=-1)
        sizes = np.linalg.norm(residuals, axis=0) + np.finfo(float).tiny
        correction = iterate(
            self.matrix, self.shift, self.inverse, _INNER_STEPS, residuals / sizes, _INNER_REDUCTION
        )
        block: Array = basis.vectors + correction * sizes
        return block

    def _project(self, block: Array) -> Projection:
        return project(self.matrix, _orthonormal(block), self.count, self.which)


def _orthonormal(block: Array) -> Array:
    """Orthonormalise from left to right: by Cholesky's method, which is fastest, where it can."""
    for _ in range(2):
        gram = block.T @ block
        norms = np.sqrt(gram.diagonal()) + np.finfo(float).tiny ** 0.25
        gram /= np.outer(norms, norms)
        if np.linalg.eigvalsh(gram)[0] < 1e-14:
            return np.ascontiguousarray(scipy.linalg.qr(block, mode="economic")[0])
        block = block @ np.linalg.inv(np.linalg.cholesky(gram).T * norms)
    return block
