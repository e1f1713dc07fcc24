"""The default solver, which needs only ordinary wheels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ..base import ReorderingSolver

if TYPE_CHECKING:
    from ..projection import Which


@attrs.frozen
class Scipy(ReorderingSolver):
    """Block iterations on NumPy, SciPy and numba, with a shortcut for long, thin chains."""

    name = "scipy"

    max_sweeps: int = option(
        20_000, "The products with the matrix after which an iteration gives up.", at_least=2
    )

    def _schur(self, matrix: spec.Sparse, count: int, which: Which) -> spec.Schur:
        from .subspace import partial_schur

        return partial_schur(matrix, count, which, self.max_sweeps)

    def _solve(self, matrix: spec.Sparse, rhs: spec.Array) -> tuple[spec.Array, float]:
        from .linear import solve

        return solve(matrix, rhs, self.max_sweeps)
