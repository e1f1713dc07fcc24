"""What the built-in solvers share: they work on reordered cells, and vouch for their answers."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

import fatekit_spec as spec

if TYPE_CHECKING:
    from .projection import Which


class ReorderingSolver(spec.Solver):
    """Puts neighbours close together, in memory and so also on the same MPI rank."""

    def schur(
        self, matrix: spec.Sparse, count: int, which: Which, context: spec.Context
    ) -> spec.Schur:
        local, order = _localized(matrix)
        found = self._schur(local, count, which)
        return spec.Schur(found.vectors[order.argsort()], found.form)

    def solve(self, matrix: spec.Sparse, rhs: spec.Array, context: spec.Context) -> spec.Array:
        from .accuracy import vouch_for

        local, order = _localized(matrix)
        solution, error = self._solve(local, rhs[order])
        vouch_for(error, context)
        return solution[order.argsort()]

    @abstractmethod
    def _schur(self, matrix: spec.Sparse, count: int, which: Which) -> spec.Schur: ...

    @abstractmethod
    def _solve(self, matrix: spec.Sparse, rhs: spec.Array) -> tuple[spec.Array, float]:
        """Return the solution and a bound on its error."""


def _localized(matrix: spec.Sparse) -> tuple[spec.Sparse, spec.Array]:
    from fatekit.numerics.ordering import locality_order, reordered

    matrix = matrix.tocsr()
    order = locality_order(matrix)
    return reordered(matrix, order), order
