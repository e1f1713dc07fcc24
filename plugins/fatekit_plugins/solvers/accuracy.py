"""What every built-in solver promises: an answer is checked, and is accurate or refused."""

from collections.abc import Callable

import numpy as np

from fatekit.numerics.products import recur, whole_lanes
from fatekit_spec import Array, Context, DataError, Sparse

AIMED_RESIDUAL, WORST_RESIDUAL = 1e-10, 1e-8
"""For the norm of each column of `matrix @ vectors - vectors @ form`."""

_AIMED_ERROR, _QUIET_ERROR, _WORST_ERROR = 1e-8, 1e-6, 1e-3
_REFINEMENTS = 6
# Lifetimes are needed only roughly, so their column is kept from dominating residual norms.
_LIFETIME_SCALE = 1e-6

Approximation = Callable[[Array, float], Array]
"""Takes right-hand sides and the factor to reduce their residual by; returns its best solution."""


def too_few_converged(residuals: Array, count: int) -> DataError:
    converged = int(np.cumprod(residuals <= WORST_RESIDUAL).sum())
    return DataError(
        f"Only {converged} of {count} Schur vectors converged, even with more room. Ask for fewer "
        "states, give the connectivity kernel more weight, or raise the solver's limit of steps."
    )


def refine(matrix: Sparse, rhs: Array, approximate: Approximation) -> tuple[Array, float]:
    """Return X with (I - matrix) X = rhs, and a bound on its error relative to each column.

    A small residual alone proves little: the error can be larger by the longest expected
    lifetime of a walk. So the lifetimes are solved for too, in one more column.
    """
    width = rhs.shape[1]
    scales = np.where(rhs.any(axis=0), _largest(rhs), 1)
    wanted = np.zeros((len(rhs), whole_lanes(width + 1)))
    wanted[:, :width], wanted[:, width] = rhs / scales, _LIFETIME_SCALE
    solution, residual, error = np.zeros_like(wanted), wanted, np.inf
    for _ in range(_REFINEMENTS):
        reduction = 1e-10 if error == np.inf else _AIMED_ERROR / error / 10
        solution += approximate(residual, reduction)
        residual = recur(matrix, solution, wanted.copy(), own=-1, kept=1)
        previous, error = error, _error_bound(solution, residual, width)
        if error <= _AIMED_ERROR or error >= previous / 2:
            break
    return solution[:, :width] * scales, error


def is_accurate(error: float) -> bool:
    return error <= _QUIET_ERROR


def vouch_for(error: float, context: Context) -> None:
    """Refuse a solution whose error may be large, and warn of one whose error may show."""
    cause = (
        "Walks take extremely long to be absorbed, usually because a group of cells that they "
        "can hardly leave is not among the states to end in. Add that state, or give the "
        "connectivity kernel more weight."
    )
    if error > _WORST_ERROR:
        raise DataError(f"The linear system of the fates could not be solved accurately. {cause}")
    if not is_accurate(error):
        context.warn(f"The fates may be off by up to {error:.0e}. {cause}")


def _largest(block: Array) -> Array:
    largest: Array = np.abs(block).max(axis=0, initial=0)
    return largest


def _error_bound(solution: Array, residual: Array, width: int) -> float:
    sizes = _largest(solution)
    # A computed residual hides whatever is below the rounding of the solution.
    residuals = _largest(residual) + np.finfo(float).eps * sizes
    certain = _LIFETIME_SCALE - residuals[width]
    if not (certain > 0 and np.isfinite(residuals).all()):
        return np.inf
    relative = residuals[:width] / np.maximum(sizes[:width], 1)
    return float(sizes[width] / certain * relative.max(initial=0))
