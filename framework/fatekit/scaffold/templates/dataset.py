"""The dataset my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

import attrs

import fatekit_spec as spec


@attrs.frozen
class MyMethod(spec.Dataset):
    """A straight trajectory along which genes switch on or off, one after another."""

    name = "my_method"
    contract = 1
    randomized = True

    n_cells: int = spec.option(500, "The number of cells.", at_least=50)

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        import numpy as np
        import pandas as pd
        from anndata import AnnData

        cells = [f"cell{number}" for number in range(self.n_cells)]
        time = pd.Series(context.rng.random(self.n_cells), cells)
        onset, direction = np.linspace(0, 1, 100), np.resize([1, -1], 100)
        expected = 10 / (1 + np.exp(10 * direction * (onset - time.to_numpy()[:, None])))
        clusters = pd.cut(time, 3, labels=["Early", "Middle", "Late"])
        counts = context.rng.poisson(expected).astype(np.float32)
        truth = spec.InputTruth(
            clusters=clusters,
            initial=("Early",),
            terminal=("Late",),
            transitions=(("Early", "Middle"), ("Middle", "Late")),
            time=time,
        )
        return spec.Sample((AnnData(counts, clusters.to_frame("clusters")),), spec.Truth((truth,)))


@spec.hookimpl
def fatekit_datasets() -> list[type[spec.Plugin]]:
    return [MyMethod]
