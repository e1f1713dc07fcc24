"""Built-in kernels."""

from fatekit_spec import Kernel, hookimpl

from .connectivity import Connectivity
from .velocity import Velocity


@hookimpl
def fatekit_kernels() -> list[type[Kernel]]:
    return [Velocity, Connectivity]
