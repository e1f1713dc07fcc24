"""Repeat the pipeline's steps on random draws, and summarise how their findings vary."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit.memory import GIB
from fatekit.numerics.absorption import Absorption
from fatekit_spec import Array, Context, option

from .draws import Draw, Sampler
from .results import FateUncertainty
from .votes import DriverVotes, StateVotes

if TYPE_CHECKING:
    from anndata import AnnData

    from fatekit.analyses.drivers import Drivers
    from fatekit.findings import Findings

MOST_GIB = 8
"""What the fates of all draws may take."""


@attrs.frozen
class Steps:
    """The steps of the pipeline that a draw repeats."""

    kernel: Callable[[AnnData, Context], spec.Chain] | None
    """None if the chain does not depend on velocities, and so need not be computed again."""

    estimator: Callable[[spec.Chain, Context], spec.States]
    drivers: Drivers | None


@attrs.frozen
class Uncertainty(spec.Method):
    """Intervals for fates, and support for states and drivers, from random draws of the data."""

    name = "uncertainty"
    reads_any_layer = False

    n_draws: int = option(100, "The number of draws of cells and velocities.", at_least=10)
    n_state_draws: int = option(
        20, "In how many of the draws the estimator, the slowest step, runs again.", at_least=0
    )
    n_drivers: int = option(
        20, "A draw supports the genes that are among this many leading drivers.", at_least=1
    )
    confidence_level: float = option(
        0.95, "The share of the draws that an interval holds.", above=0, at_most=1
    )

    def run(
        self, steps: Steps, adata: AnnData, found: Findings, context: Context
    ) -> FateUncertainty:
        """Return how the chain's fates, states and drivers in `found` vary between draws."""
        assert found.chain is not None
        assert found.states is not None
        assert found.fates is not None
        fates = self._room_for(found.fates)
        if (reach := (self.n_draws - 1) / (self.n_draws + 1)) < self.confidence_level:
            context.warn(
                f"The range of {self.n_draws:,} draws covers only {reach:.1%}, so the "
                f"intervals are too narrow for {self.confidence_level:.1%}. "
                "Raise uncertainty.n_draws."
            )
        sampler = Sampler(adata, found.chain, found.states)
        # The run itself has already given the cautions that matter.
        quiet = attrs.evolve(context, progress=lambda _: None, warn=lambda _: None)
        states = StateVotes(found.states, steps.estimator, quiet)
        drivers = DriverVotes(found.drivers, steps.drivers, self.n_drivers, quiet)
        for number in range(self.n_draws):
            draw = sampler.draw(context.rng)
            chain = (
                steps.kernel(draw.with_velocities(adata), quiet) if steps.kernel else found.chain
            )
            chain = draw.restrict(chain)
            drawn_fates = _fates(draw, chain, found.states, found.fates, quiet)
            fates[number] = drawn_fates.to_numpy()[draw.stand_ins]
            drivers.add(adata, drawn_fates)
            if number < self.n_state_draws:
                states.add(chain)
            context.progress((number + 1) / self.n_draws)
        states.warn_of_failures(context)

        lower, upper = _bounds(fates, found.fates, self.confidence_level)
        return FateUncertainty(
            lower=lower,
            upper=upper,
            states=states.table(),
            drivers=drivers.table(),
            confidence_level=self.confidence_level,
            n_draws=self.n_draws,
            drew_velocities=steps.kernel is not None,
        )

    def _room_for(self, fates: pd.DataFrame) -> Array:
        most_draws = MOST_GIB * GIB // (fates.size * np.float32().nbytes)
        if self.n_draws > most_draws:
            raise spec.OptionError(
                f"{self.n_draws:,} draws of {len(fates):,} cells would take over {MOST_GIB} GiB. "
                f"Set uncertainty.n_draws to {most_draws:,} or fewer."
            )
        return np.empty((self.n_draws, *fates.shape), np.float32)


def _fates(
    draw: Draw, chain: spec.Chain, states: spec.States, like: pd.DataFrame, context: Context
) -> pd.DataFrame:
    """Return the fates on the chain of a draw, with NaN for the cells that it left out."""
    labels = states.labels.iloc[draw.cells]
    absorption = Absorption(
        chain.matrix,
        [np.flatnonzero(labels == name) for name in like.columns],
        lambda matrix, rhs: context.solver.solve(matrix, rhs, context),
    )
    fates = np.full(like.shape, np.nan)
    fates[draw.cells] = absorption.probabilities()
    return pd.DataFrame(fates, like.index, like.columns)


def _bounds(draws: Array, fates: pd.DataFrame, level: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return percentile intervals, stretched to hold `fates`. Sorts `draws` in place.

    A cell that has a fate in no draw could have any.
    """
    draws.sort(axis=0)  # NaN goes last; `nanquantile` would loop over the cells in Python
    count = np.isfinite(draws).sum(axis=0, keepdims=True)
    # A further draw falls below the k-th smallest of n with the chance k / (n + 1).
    outside = np.maximum(np.floor((count + 1) * (1 - level) / 2).astype(int) - 1, 0)
    low = np.nan_to_num(np.take_along_axis(draws, outside, 0)[0], nan=0)
    high = np.nan_to_num(np.take_along_axis(draws, count - 1 - outside, 0)[0], nan=1)
    return fates.clip(upper=low.astype(float)), fates.clip(lower=high.astype(float))
