"""Built-in preprocessors."""

from fatekit_spec import Preprocessor, hookimpl

from .harmonypy import Harmonypy
from .leiden import Leiden
from .magic import Magic
from .neighbors import Neighbors
from .normalize import Normalize
from .scvelo import Scvelo
from .umap import Umap
from .velocity import Velocity


@hookimpl
def fatekit_preprocessors() -> list[type[Preprocessor]]:
    return [
        Normalize,
        Neighbors,
        Velocity,
        Scvelo,
        Leiden,
        Umap,
        Magic,
        Harmonypy,
    ]
