"""From trajectories to the recursion, and from its steps to an alignment."""

import numpy as np

import fatekit_spec as spec
from fatekit_spec import Array

from ._recursion import GAP, Tree, align_globally, align_locally, is_tractable


def align_trees(
    first: spec.Trajectory, second: spec.Trajectory, costs: Array, gap: float, *, local: bool
) -> spec.Alignment:
    """Align two trees, given the cost of matching each two of their `nodes`."""
    trees = _numbered(first), _numbered(second)
    if not is_tractable(*trees):
        hubs = [
            f"{trajectory.nodes[tree.degrees[:-1].argmax()]!r} has {tree.degrees.max()} children"
            for trajectory, tree in zip((first, second), trees, strict=True)
        ]
        raise spec.DataError(
            f"These trees branch too widely for an exact alignment: in the first, {hubs[0]}, and "
            f"in the second, {hubs[1]}. Merge clusters, or give a tree with more levels."
        )
    steps = (align_locally if local else align_globally)(*trees, costs, float(gap))
    return spec.Alignment(
        pairs=[
            (None if i == GAP else first.nodes[i], None if j == GAP else second.nodes[j])
            for i, j, _ in steps
        ],
        parents=[step.parent for step in steps],
        costs=[float(gap if GAP in (i, j) else costs[i, j]) for i, j, _ in steps],
    )


def _numbered(trajectory: spec.Trajectory) -> Tree:
    numbers = {node: number for number, node in enumerate((None, *trajectory.nodes), -1)}
    return Tree.from_parents(np.array([numbers[trajectory.parents[n]] for n in trajectory.nodes]))
