"""What a run costs."""

from __future__ import annotations

import attrs

import fatekit_spec as spec


@attrs.frozen
class Seconds(spec.Metric):
    """The time that the pipeline's steps took; a shared step counts in every run that uses it."""

    name = "seconds"
    higher_is_better = False

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        return outcome.seconds


@attrs.frozen
class PeakMemory(spec.Metric):
    """The most memory that the run's process held, in GiB."""

    name = "peak_memory"
    higher_is_better = False

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        return outcome.peak_memory
