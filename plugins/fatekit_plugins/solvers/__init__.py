"""Built-in solvers."""

import fatekit_spec as spec

from .petsc import Petsc
from .scipy import Scipy


@spec.hookimpl
def fatekit_solvers() -> list[type[spec.Solver]]:
    return [Scipy, Petsc]
