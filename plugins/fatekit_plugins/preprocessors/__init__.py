"""Built-in preprocessors."""

from fatekit_spec import Preprocessor, hookimpl

from .leiden import Leiden
from .neighbors import Neighbors
from .normalize import Normalize
from .velocity import Velocity


@hookimpl
def fatekit_preprocessors() -> list[type[Preprocessor]]:
    return [
        Normalize,
        Neighbors,
        Velocity,
        Leiden,
    ]
