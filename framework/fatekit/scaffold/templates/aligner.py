"""The aligner my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

from __future__ import annotations

import attrs

import fatekit_spec as spec


@attrs.frozen
class MyMethod(spec.Aligner):
    """Align the longest path of each tree, node by node from the root."""

    name = "my_method"
    contract = 1

    gap_cost: float = spec.option(1.0, "The cost of a node without a partner.", at_least=0)

    def run(
        self,
        first: spec.Side,
        second: spec.Side,
        so_far: spec.Alignment | None,
        context: spec.Context,
    ) -> spec.Alignment:
        from itertools import zip_longest

        import numpy as np

        def profile(side: spec.Side, node: str) -> spec.Array:
            return np.ravel(side.adata.X[side.trajectory.positions(node)].mean(axis=0))

        trees = first.trajectory, second.trajectory
        pairs = tuple(zip_longest(*(max(map(t.path_to, t.leaves), key=len) for t in trees)))
        costs = tuple(
            1 - float(np.corrcoef(profile(first, one), profile(second, other))[0, 1])
            if one and other
            else self.gap_cost
            for one, other in pairs
        )
        return spec.Alignment(pairs=pairs, parents=range(-1, len(pairs) - 1), costs=costs)


@spec.hookimpl
def fatekit_aligners() -> list[type[spec.Plugin]]:
    return [MyMethod]
