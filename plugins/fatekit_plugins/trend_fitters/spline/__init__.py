"""Penalised splines, for all the genes of a lineage at once."""

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ...citations import CELLRANK


@attrs.frozen
class Spline(spec.TrendFitter):
    """Fit penalised cubic splines to all genes at once, each with its own smoothness.

    Cells are weighted by their fate probability. The families for counts fit the expected count
    in a cell of typical depth, on a log link. Across a gap without cells, a curve is straight.
    """

    name = "spline"
    citations = (
        CELLRANK,
        "Eilers PHC, Marx BD (1996) Flexible smoothing with B-splines and penalties. "
        "Stat Sci 11, 89-121.",
    )

    family: Literal["gaussian", "poisson", "negative_binomial"] = option(
        "gaussian", "The noise: 'gaussian' for log expression, the others for counts."
    )
    n_splines: int = option(
        12, "The size of the basis. More can follow sharper turns.", at_least=4, at_most=40
    )
    knots: Literal["adaptive", "even"] = option(
        "adaptive", "'adaptive' puts more knots where there are more cells; 'even' is as in pyGAM."
    )
    smoothing: float | None = option(
        None, "The weight of the penalty, pyGAM's `lam`. Default: chosen for each gene.", above=0
    )
    confidence_level: float = option(0.95, "The coverage of the bands.", above=0, at_most=0.9999)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        remedy = "Start from counts, or use the family 'gaussian'."
        counts = spec.Need(f"layers/{spec.keys.COUNTS}", remedy=remedy)
        return () if self.family == "gaussian" else (counts,)

    def run(self, observations: spec.Observations, context: spec.Context) -> spec.Trends:
        from .._shared import assemble, has_counts, spline_design
        from .counts import count_bands, fit_counts
        from .gaussian import fit_gaussian

        basis, design = spline_design(observations, self.n_splines, even=self.knots == "even")
        time = observations.time[design.cells]
        on_grid = basis.bridged(observations.grid, time, design.weights)
        if self.family != "gaussian" and has_counts(observations, self.family, context):
            sizes = observations.size_factors[design.cells]
            fit = fit_counts(
                observations.counts,
                design,
                basis,
                time,
                sizes,
                self.smoothing,
                overdispersed=self.family == "negative_binomial",
            )
            bands = count_bands(fit, on_grid, self.confidence_level, design, sizes)
        else:
            fit = fit_gaussian(observations.values, design, basis.penalty, self.smoothing)
            bands = fit.bands(on_grid, self.confidence_level)
        return assemble(observations, fit.status, fit.levels, bands)
