"""Trends from pyGAM, one gene at a time."""

from __future__ import annotations

import contextlib
import io
import warnings
from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option


@attrs.frozen
class PyGAM(spec.TrendFitter):
    """Fit each gene with pyGAM, for its families and links.

    The defaults are CellRank's basis and penalty. The bands are pyGAM's, which read the fate
    probabilities as precisions.
    """

    name = "pygam"
    extra = spec.Extra(("pygam",), "pip install 'fatekit[pygam]'")
    citations = (
        "Servén D, Brummitt C (2018) pyGAM: generalized additive models in Python. "
        "Zenodo, doi:10.5281/zenodo.1476122.",
    )

    family: Literal["normal", "poisson", "gamma", "inv_gauss", "binomial"] = option(
        "normal", "pyGAM's distribution. 'poisson' fits counts, with size factors."
    )
    link: Literal["identity", "log", "logit", "inverse", "inv_squared"] | None = option(
        None, "Default: 'identity' for 'normal', 'logit' for 'binomial', and otherwise 'log'."
    )
    n_splines: int = option(6, "The size of the basis.", at_least=4)
    smoothing: float = option(3.0, "The weight of the penalty, pyGAM's `lam`.", above=0)
    confidence_level: float = option(0.95, "The coverage of the bands.", above=0, at_most=0.9999)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        remedy = "Start from counts, or use the family 'normal'."
        counts = spec.Need(f"layers/{spec.keys.COUNTS}", remedy=remedy)
        return (counts,) if self.family == "poisson" else ()

    def run(self, observations: spec.Observations, context: spec.Context) -> spec.Trends:
        import numpy as np
        import scipy.sparse

        from fatekit.numerics.regression import screen, weighted_sums

        from ._shared import assemble, has_counts, spline_design

        values, sizes = observations.values, np.ones(len(observations.time))
        if self.family == "poisson":
            if not has_counts(observations, self.family, context):
                return attrs.evolve(self, family="normal", link=None).run(observations, context)
            values, sizes = observations.counts, observations.size_factors
        _, design = spline_design(observations, self.n_splines, even=True)
        time, sizes = observations.time[design.cells], sizes[design.cells]
        sums = weighted_sums(values, design, design.weights)
        status = screen(sums, design.weights)
        levels = sums.cross.sum(axis=(1, 2)) / (design.weights @ sizes)

        bands = np.full((3, len(status), len(observations.grid)), np.nan)
        by_gene = scipy.sparse.csc_matrix(values)
        for gene in np.flatnonzero(status == "ok"):
            rates = by_gene[:, [gene]].toarray()[design.cells, 0] / sizes
            if self._accepts(rates):
                bands[:, gene] = self._fit(time, rates, design.weights * sizes, observations.grid)
            else:
                status[gene] = "invalid"
            context.progress((gene + 1) / len(status))
        return assemble(observations, status, levels, bands[:, status == "ok"])

    def _accepts(self, values: spec.Array) -> bool:
        """Whether the values lie in the range of the family."""
        if self.family in ("gamma", "inv_gauss"):
            return bool(values.min() > 0)
        if self.family == "binomial":
            return bool(values.min() >= 0 and values.max() <= 1)
        return self.family == "normal" or bool(values.min() >= 0)

    def _fit(
        self, time: spec.Array, values: spec.Array, weights: spec.Array, grid: spec.Array
    ) -> spec.Array:
        """Return the lower bound, the curve and the upper bound: NaN if pyGAM fails."""
        import numpy as np
        import pygam

        link = self.link or {"normal": "identity", "binomial": "logit"}.get(self.family, "log")
        spline = pygam.s(0, n_splines=self.n_splines, lam=self.smoothing)
        model = pygam.GAM(spline, distribution=self.family, link=link, max_iter=200, tol=1e-6)
        # pyGAM prints, and raises ValueError, when its iteration goes astray.
        with (
            contextlib.redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
            contextlib.suppress(ValueError),
        ):
            model.fit(time[:, None], values, weights=weights)
            if model.logs_["diffs"][-1] < model.tol:
                band = model.confidence_intervals(grid, width=self.confidence_level)
                return np.array([band.min(axis=1), model.predict(grid), band.max(axis=1)])
        return np.full((3, len(grid)), np.nan)
