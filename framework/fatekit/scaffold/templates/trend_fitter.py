"""The trend fitter my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

import attrs

import fatekit_spec as spec


@attrs.frozen
class MyMethod(spec.TrendFitter):
    """Average each gene in a sliding Gaussian window."""

    name = "my_method"
    contract = 1

    width: float = spec.option(0.1, "The window's width, as a share of the lineage.", above=0)

    def run(self, observations: spec.Observations, context: spec.Context) -> spec.Trends:
        import numpy as np
        import scipy.sparse

        grid, values = observations.grid, scipy.sparse.csr_matrix(observations.values)
        offsets = (np.nan_to_num(observations.time) - grid[:, None]) / (self.width * np.ptp(grid))
        window = np.exp(-(offsets**2) / 2) * observations.fit_weights
        window /= window.sum(axis=1, keepdims=True)
        mean = values.T @ window.T
        variance = (values.power(2).T @ window.T - mean**2).clip(min=0)
        margin = 1.96 * np.sqrt(variance * (window**2).sum(axis=1))
        return spec.Trends(
            genes=observations.genes,
            time=grid,
            mean=mean,
            lower=mean - margin,
            upper=mean + margin,
            status=tuple("ok" if np.isfinite(row).all() else "failed" for row in margin),
            supported=observations.supported,
        )


@spec.hookimpl
def fatekit_trend_fitters() -> list[type[spec.Plugin]]:
    return [MyMethod]
