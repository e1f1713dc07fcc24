"""Built-in pseudotimes."""

from fatekit_spec import Pseudotime, hookimpl

from .column import Column
from .cytotrace import CytoTrace
from .dpt import DiffusionPseudotime
from .palantir import Palantir

__all__ = ["Column", "CytoTrace", "DiffusionPseudotime", "Palantir"]


@hookimpl
def fatekit_pseudotimes() -> list[type[Pseudotime]]:
    return [DiffusionPseudotime, Palantir, CytoTrace, Column]
