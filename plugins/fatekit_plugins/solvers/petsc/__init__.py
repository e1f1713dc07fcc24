"""The solver that can spread over MPI ranks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ..base import ReorderingSolver

if TYPE_CHECKING:
    from ..projection import Which


@attrs.frozen
class Petsc(ReorderingSolver):
    """SLEPc's Krylov-Schur and PETSc's GMRES, split by rows under mpiexec."""

    name = "petsc"
    extra = spec.Extra(
        ("petsc4py", "slepc4py", "mpi4py"), "conda install -c conda-forge petsc4py slepc4py mpi4py"
    )

    max_iterations: int = option(
        2000, "The restarts of Krylov-Schur, or steps of GMRES, in one attempt.", at_least=1
    )

    @contextmanager
    def session(self) -> Iterator[bool]:
        from .ranks import session

        with session() as leads:
            yield leads

    def _schur(self, matrix: spec.Sparse, count: int, which: Which) -> spec.Schur:
        from .krylov import partial_schur

        return partial_schur(matrix, count, which, self.max_iterations)

    def _solve(self, matrix: spec.Sparse, rhs: spec.Array) -> tuple[spec.Array, float]:
        from .krylov import solve

        return solve(matrix, rhs, self.max_iterations)
