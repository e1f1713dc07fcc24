"""Whether two data sets are laid over each other rightly."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec

from ..citations import CAPITAL
from ._base import f1, mean_of_known

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen
class MatchingAccuracy(spec.Metric):
    """Recovery of the pairs of clusters that correspond, as F1 from 0 to 1.

    A node stands for the true cluster of most of its cells.
    """

    name = "matching_accuracy"

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        from ._labels import commonest_clusters

        trees = [found.trajectory for found in outcome.inputs[:2]]
        if outcome.alignment is None or not truth.pairs or None in trees:
            return None
        first, second = (
            commonest_clusters(tree.groups, known)
            for tree, known in zip(trees, truth.inputs, strict=False)
            if tree
        )
        matches = [(first.get(a), second.get(b)) for a, b in outcome.alignment.matches.items()]
        right = [match for match in matches if match in truth.pairs]
        return f1(len(right) / max(len(matches), 1), len(set(right)) / len(truth.pairs))


@attrs.frozen
class AlignmentDistance(spec.Metric):
    """The normalised distance of the alignment; 0 is best. Needs no truth.

    It is in the units of the aligner's cost, so it compares data sets and not aligners.
    """

    name = "alignment_distance"
    citations = (CAPITAL,)
    higher_is_better = False

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        return outcome.alignment.normalized_distance if outcome.alignment else None


@attrs.frozen
class TrajectoryConservation(spec.Metric):
    """ATC: whether pseudotime follows the true time along each lineage; a guess scores 0.5.

    It is the mean of (1 + Spearman's correlation) / 2 over the aligned lineages and both data sets.
    Without an alignment, as after integration, the lineages are the tree's paths from root to leaf.
    """

    name = "atc"
    citations = (CAPITAL,)

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        from ._statistics import spearman

        scores = []
        for side, pseudotime in _lineages(outcome):
            if (time := truth.inputs[side].time) is not None:
                both = pseudotime.dropna().align(time.dropna(), join="inner")
                scores += [(1 + spearman(*both)) / 2] if len(both[0]) else []
        return mean_of_known(scores)


def _lineages(outcome: spec.Outcome) -> Iterator[tuple[int, pd.Series]]:
    """Yield for each lineage the position of its input, and the pseudotime of its cells."""
    if outcome.alignment:
        for warping in outcome.alignment.warpings.values():
            yield from enumerate(warping.times)
        return
    for side, found in enumerate(outcome.inputs):
        if (tree := found.trajectory) and found.pseudotime is not None:
            for leaf in tree.leaves:
                cells = tree.groups.index[tree.positions(*tree.path_to(leaf))]
                yield side, found.pseudotime.reindex(cells)
