"""Metrics: scores of a run against the truth."""

import fatekit_spec as spec

from .cost import PeakMemory, Seconds


@spec.hookimpl
def fatekit_metrics() -> list[type[spec.Metric]]:
    return [Seconds, PeakMemory]
