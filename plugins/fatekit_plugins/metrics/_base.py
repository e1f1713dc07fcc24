"""A metric that scores each input by itself."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from statistics import fmean

import fatekit_spec as spec


def mean_of_known(scores: Iterable[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return fmean(known) if known else None


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


class EachInput(spec.Metric):
    """The score of a run is the mean over its inputs."""

    @abstractmethod
    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        """Score one input; None where the outcome or the truth lacks what is scored."""

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        pairs = zip(outcome.inputs, truth.inputs, strict=True)
        return mean_of_known(self.score(found, known, context) for found, known in pairs)
