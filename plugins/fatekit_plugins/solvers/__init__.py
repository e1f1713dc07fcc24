"""Built-in solvers."""

import fatekit_spec as spec

from .scipy import Scipy


@spec.hookimpl
def fatekit_solvers() -> list[type[spec.Solver]]:
    return [Scipy]
