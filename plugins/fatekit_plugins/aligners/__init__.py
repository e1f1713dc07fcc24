"""Built-in aligners."""

from fatekit_spec import Aligner, hookimpl

from .dtw import DynamicTimeWarping
from .tree_dp import TreeAlignment


@hookimpl
def fatekit_aligners() -> list[type[Aligner]]:
    return [TreeAlignment, DynamicTimeWarping]
