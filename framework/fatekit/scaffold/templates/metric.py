"""The metric my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

from __future__ import annotations

import attrs

import fatekit_spec as spec


@attrs.frozen
class MyMethod(spec.Metric):
    """The share of cells whose likeliest fate is clear."""

    name = "my_method"
    contract = 1
    higher_is_better = True

    threshold: float = spec.option(0.8, "The probability that makes a fate clear.", at_most=1)

    def run(self, outcome: spec.Outcome, truth: spec.Truth, context: spec.Context) -> float | None:
        fates = outcome.inputs[0].fates
        return None if fates is None else float((fates.max(axis=1) >= self.threshold).mean())


@spec.hookimpl
def fatekit_metrics() -> list[type[spec.Plugin]]:
    return [MyMethod]
