"""Built-in kernels."""

from fatekit_spec import Kernel, hookimpl

from .connectivity import Connectivity
from .precomputed import Precomputed
from .pseudotime import CytoTrace, Pseudotime
from .realtime import RealTime
from .velocity import Velocity


@hookimpl
def fatekit_kernels() -> list[type[Kernel]]:
    return [Velocity, Connectivity, Pseudotime, CytoTrace, RealTime, Precomputed]
