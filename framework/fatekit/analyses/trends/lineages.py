"""Which cells make up each lineage, and where in pseudotime it ends."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit_spec import Array
from fatekit_spec.states import core_cells

ALL_CELLS = "all"
"""The name of the only lineage where there are no fates."""

# The share of its terminal cells that a lineage reaches. The latest few may be outliers.
_TERMINAL_SHARE = 0.9


class Lineage(NamedTuple):
    time: Array
    """Each cell's pseudotime; NaN for one that has no fate, or lies past the lineage's end."""

    weights: Array

    @property
    def has_span(self) -> bool:
        """Whether its cells lie at more than one time."""
        times = self.time[np.isfinite(self.time) & (self.weights > 0)]
        return bool(len(times) and np.ptp(times) > 0)

    def among(self, cells: Array) -> "Lineage":
        """Keep only the cells where `cells` is true."""
        return self._replace(time=np.where(cells, self.time, np.nan))


def find_lineages(
    states: spec.States | None,
    fates: pd.DataFrame | None,
    pseudotime: pd.Series,
    names: tuple[str, ...] | None,
    context: spec.Context,
) -> dict[str, Lineage]:
    """Return the lineages called `names`, or all. One without a span of time is left out."""
    time = pseudotime.to_numpy(float, na_value=np.nan)
    time = np.where(np.isfinite(time), time, np.nan)
    known = [ALL_CELLS] if fates is None else list(fates.columns)
    for name in names or ():
        if name not in known:
            raise spec.OptionError(spec.unknown("lineage", name, known))
    if fates is None:
        lineages = {ALL_CELLS: Lineage(time, np.ones(len(time)))}
    else:
        time[fates.isna().any(axis=1).to_numpy()] = np.nan
        fates = fates.fillna(0).clip(lower=0)
        labels = core_cells(fates) if states is None else states.labels
        lineages = {
            name: _ended(name, Lineage(time, fates[name].to_numpy(float)), labels, context)
            for name in names or known
        }
    if states is not None:
        _warn_of_a_late_start(states, time, context)
    usable = {name: lineage for name, lineage in lineages.items() if lineage.has_span}
    if not usable:
        raise spec.DataError(
            "There is no span of pseudotime to fit trends on: it is constant or missing in the "
            "cells of every lineage. Choose another root or pseudotime method."
        )
    if lost := [name for name in lineages if name not in usable]:
        context.warn(
            f"The lineages {spec.sample_of(lost)} get no trends: pseudotime is constant or "
            "missing in their cells."
        )
    return usable


def _warn_of_a_late_start(states: spec.States, time: Array, context: spec.Context) -> None:
    """A kernel that ignores the root may start at the other end of the data."""
    ranks = pd.Series(time).rank(pct=True)
    if states.initial and all(ranks[states.positions(s)].median() > 0.5 for s in states.initial):
        context.warn(
            f"The chain starts in {spec.sample_of(states.initial)}, late in pseudotime. Unless it "
            "runs backward, the kernel's direction or the root is wrong; if the root is right, "
            "use fates-pseudotime."
        )


def _ended(name: str, lineage: Lineage, labels: pd.Series, context: spec.Context) -> Lineage:
    """Cut the lineage at its terminal cells, unless that would drop most of it."""
    time, weights = lineage
    terminal = time[(labels == name).to_numpy() & np.isfinite(time)]
    if not len(terminal):
        return lineage.among(np.zeros(len(time), bool))
    end = np.quantile(terminal, _TERMINAL_SHARE, method="higher")
    if weights[time > end].sum() > weights[time <= end].sum():
        context.warn(
            f"Most of the lineage {name!r} lies later in pseudotime than its terminal cells, so "
            "its trends cover all of pseudotime. Unless the chain runs backward, check the root."
        )
        return lineage
    return lineage.among(time <= end)
