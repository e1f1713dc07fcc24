"""Built-in trajectory builders."""

from fatekit_spec import TrajectoryBuilder, hookimpl

from .fate_tree import FateTree
from .given import Given
from .spanning import MinimumSpanningTree, Paga


@hookimpl
def fatekit_trajectory_builders() -> list[type[TrajectoryBuilder]]:
    return [MinimumSpanningTree, Paga, FateTree, Given]
