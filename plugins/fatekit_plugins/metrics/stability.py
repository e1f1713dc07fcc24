"""Whether a small change of the data or of an option changes the answer. No truth is needed."""

from __future__ import annotations

from abc import abstractmethod
from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ..citations import CELLRANK
from ._base import f1, mean_of_known


class _AgainstBaseline(spec.Metric):
    @abstractmethod
    def compare(self, found: spec.InputOutcome, baseline: spec.InputOutcome) -> float | None:
        """Score one input against the same input of the baseline."""

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        if outcome.baseline is None:
            return None
        return mean_of_known(map(self.compare, outcome.inputs, outcome.baseline.inputs))


@attrs.frozen
class FateStability(_AgainstBaseline):
    """Pearson's correlation of the fates with the baseline run's. Needs no truth.

    Fates are paired so that the sum is highest. One without a partner, in either run, scores 0.
    If the baseline has a single fate there is no score.
    """

    name = "fate_stability"
    citations = (CELLRANK,)

    over: Literal["mean", "worst"] = option("mean", "Report the mean of the fates, or the worst.")

    def compare(self, found: spec.InputOutcome, baseline: spec.InputOutcome) -> float | None:
        import numpy as np
        from scipy.optimize import linear_sum_assignment

        from ._statistics import correlations

        if found.fates is None or baseline.fates is None or baseline.fates.shape[1] < 2:
            return None
        ours, theirs = found.fates.dropna().align(baseline.fates.dropna(), join="inner", axis=0)
        if ours.empty:
            return None
        table = np.zeros((max(ours.shape[1], theirs.shape[1]),) * 2)
        for row, fate in enumerate(ours.to_numpy().T):
            table[row, : theirs.shape[1]] = correlations(fate, theirs.to_numpy().T)
        paired = table[linear_sum_assignment(table, maximize=True)]
        return float(paired.mean() if self.over == "mean" else paired.min())


@attrs.frozen
class StateStability(_AgainstBaseline):
    """Recovery of the baseline run's terminal states, as F1 from 0 to 1. Needs no truth.

    A state is recovered if the state that its cells belong to most is terminal.
    """

    name = "state_stability"

    def compare(self, found: spec.InputOutcome, baseline: spec.InputOutcome) -> float | None:
        ours, theirs = found.states, baseline.states
        if ours is None or theirs is None or not theirs.terminal:
            return None
        cores = theirs.labels[theirs.labels.isin(theirs.terminal)]
        belonging = ours.memberships.groupby(cores, observed=True).mean()
        homes = belonging[belonging.max(axis=1) > 0].idxmax(axis=1)
        hits = len(set(homes) & set(ours.terminal))
        return f1(hits / max(len(ours.terminal), 1), hits / len(theirs.terminal))
