"""Built-in pseudotimes."""

from fatekit_spec import Pseudotime, hookimpl

from .column import Column
from .dpt import DiffusionPseudotime


@hookimpl
def fatekit_pseudotimes() -> list[type[Pseudotime]]:
    return [DiffusionPseudotime, Column]
