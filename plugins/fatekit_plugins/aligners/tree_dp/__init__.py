"""Match the nodes of two trees."""

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ...citations import CAPITAL

DEFAULT_GAP_COSTS = {"standardized": 0.4, "spearman": 1.0}


@attrs.frozen
class TreeAlignment(spec.Aligner):
    """The exact alignment of two unordered trees, by dynamic programming.

    Two nodes can match only if that costs less than two gaps. The time is exponential in the
    number of children of a node: 12 on both sides is the limit.
    """

    name = "tree_dp"
    reads_any_layer = False
    citations = (
        CAPITAL,
        "Jiang T, Wang L, Zhang K (1995) Alignment of trees: an alternative to tree edit. "
        "Theor Comput Sci 143, 137-148.",
    )

    cost: Literal["standardized", "spearman"] = option(
        "standardized",
        "A match costs 1 minus a correlation: Pearson's, of the nodes' means of genes standardised "
        "within each data set; or Spearman's, of their medians, as in the CAPITAL paper.",
    )
    gap_cost: float | None = option(
        None, "The cost of a node without a partner: 0.4, or 1 with 'spearman'.", above=0
    )
    local: bool = option(
        False, "Align only the part that the trees share, and leave the other nodes out."
    )

    def run(
        self,
        first: spec.Side,
        second: spec.Side,
        so_far: spec.Alignment | None,
        context: spec.Context,
    ) -> spec.Alignment:
        from ._costs import spearman_costs, standardized_costs
        from ._labelled import align_trees

        gap = self.gap_cost or DEFAULT_GAP_COSTS[self.cost]
        if self.cost == "spearman":
            costs = spearman_costs(first, second)
        else:
            costs = standardized_costs(first, second, partial=self.local)
        if self.cost == "standardized" and not self.local:
            # Progenitors lie near the centre of their data, where correlations say little. So the
            # roots, which were named as counterparts, match unless one has a better partner.
            costs[0, 0] = min(costs[0, 0], 1.99 * gap)
        return align_trees(first.trajectory, second.trajectory, costs, gap, local=self.local)
