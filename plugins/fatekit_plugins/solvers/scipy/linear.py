"""Solve (I - Q) X = B for all columns at once."""

from functools import partial

import numpy as np

from fatekit.numerics.products import recur
from fatekit_spec import Array, Sparse

from ..accuracy import is_accurate, refine
from .inverse import SWEEPS_PER_INVERSE, iterate, rough_inverses

# The steps, of four sweeps each, after which a rough inverse is worth its cost.
_PATIENCE = 50
# I + 2.5 Q halves the steps, and so their vector sums, for eigenvalues right of its root at -0.4.
_LOOK_AHEAD = 2.5
# Keeps the factors regular where a leak is lost to rounding; iteration removes its effect.
_SHIFT = 1 + 1e-15


def solve(matrix: Sparse, rhs: Array, max_sweeps: int) -> tuple[Array, float]:
    """Return the solution and a bound on its error: by plain iteration, unless that proves slow."""

    def look_ahead(block: Array) -> Array:
        return recur(matrix, block, np.zeros_like(block), _LOOK_AHEAD, own=1)

    steps = min(_PATIENCE, max_sweeps // 4)
    solution, error = refine(matrix, rhs, partial(iterate, matrix, 1, look_ahead, steps))
    if is_accurate(error):
        return solution, error
    rough = rough_inverses(matrix)(_SHIFT)
    return refine(matrix, rhs, partial(iterate, matrix, 1, rough, max_sweeps // SWEEPS_PER_INVERSE))
