"""Solve (I - Q) X = B for all columns at once."""

from functools import partial

from fatekit_spec import Array, Sparse

from ..accuracy import is_accurate, refine
from .inverse import SWEEPS_PER_INVERSE, iterate, rough_inverses

# The steps, of two sweeps each, after which a rough inverse is worth its cost.
_PATIENCE = 100
# Keeps the factors regular where a leak is lost to rounding; iteration removes its effect.
_SHIFT = 1 + 1e-15


def solve(matrix: Sparse, rhs: Array, max_sweeps: int) -> tuple[Array, float]:
    """Return the solution and a bound on its error: by plain iteration, unless that proves slow."""
    steps = min(_PATIENCE, max_sweeps // 2)
    solution, error = refine(matrix, rhs, partial(iterate, matrix, 1, None, steps))
    if is_accurate(error):
        return solution, error
    rough = rough_inverses(matrix)(_SHIFT)
    return refine(matrix, rhs, partial(iterate, matrix, 1, rough, max_sweeps // SWEEPS_PER_INVERSE))
