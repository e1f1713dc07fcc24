"""Whether the cells are put in the right order, and on the right branches."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec

from ._base import EachInput, f1

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen
class PseudotimeCorrelation(EachInput):
    """Spearman's correlation of pseudotime with the true time.

    A cell that got no pseudotime takes the middle rank.
    """

    name = "pseudotime_correlation"

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        from ._statistics import spearman

        if found.pseudotime is None or truth.time is None:
            return None
        time = truth.time.dropna()
        return spearman(found.pseudotime.reindex(time.index), time)


@attrs.frozen
class BranchF1(EachInput):
    """Whether the tree's unbranched stretches hold the same cells as the true ones, from 0 to 1.

    Each stretch scores its best Jaccard index with one of the other tree. The result is the
    harmonic mean of the two trees' mean scores.
    """

    name = "branch_f1"

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        import pandas as pd

        from ._labels import stretches

        tree, true = found.trajectory, _true_branches(truth)
        if tree is None or true is None:
            return None
        edges = [(parent, node) for node, parent in tree.parents.items() if parent is not None]
        predicted = tree.groups.astype(object).map(stretches(tree.nodes, edges)).reindex(true.index)
        shared = pd.crosstab(true, predicted).reindex(true.unique(), fill_value=0)
        sizes = true.value_counts()[shared.index].to_numpy()[:, None] + shared.sum().to_numpy()
        jaccard = shared / (sizes - shared)
        return f1(jaccard.max(axis=0).mean(), jaccard.max(axis=1).mean())


def _true_branches(truth: spec.InputTruth) -> pd.Series | None:
    """Follow the transitions if they take in every cluster, as is done for the run's tree."""
    from ._labels import stretches, true_clusters

    if truth.clusters is not None:
        clusters = true_clusters(truth)
        nodes = {name for edge in truth.transitions for name in edge}
        if nodes.issuperset(clusters):
            return clusters.map(stretches(nodes, truth.transitions))
    return None if truth.branches is None else truth.branches.dropna().astype(str)


@attrs.frozen
class TrendError(EachInput):
    """The share of the true variation in expression that the trends miss; 0 is best, 1 worst.

    A cell's true log expression is compared with its lineage's curve at the cell's pseudotime, up
    to a scale and an offset for each fitted gene. A lineage that was missed has the error 1.
    """

    name = "trend_error"
    higher_is_better = False

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        from ._trends import trend_error

        needed = (found.fates, found.pseudotime, truth.expression, truth.destinations)
        if not found.trends or any(table is None for table in (*needed, truth.clusters)):
            return None
        return trend_error(found, truth)
