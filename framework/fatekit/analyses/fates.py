"""Fate probabilities, and what follows from them: priming and absorption times."""

from typing import Literal

import attrs
import numpy as np
import pandas as pd
from scipy.special import entr, rel_entr

import fatekit_spec as spec
from fatekit.numerics.absorption import Absorption
from fatekit_spec import Array, option
from fatekit_spec.errors import require

_TOLERANCE = 1e-6


@attrs.frozen(eq=False, repr=False, kw_only=True)
class FateMap:
    """Where each cell is heading. A cell that reaches none of the states has NaN throughout."""

    probabilities: pd.DataFrame
    """Cells x states: the chance of reaching this state before the others."""

    priming: pd.Series
    """How far each cell has committed, from 0 in the least committed to 1 in the most."""

    absorption_times: pd.DataFrame | None = None
    """Cells x states: the mean number of steps of the walks that end in this state."""

    def __attrs_post_init__(self) -> None:
        values = self.probabilities.to_numpy()
        require(not (values < 0).any(), "fate probabilities are negative")
        require(not (abs(values.sum(axis=1) - 1) > _TOLERANCE).any(), "fates do not sum to 1")
        require(self.priming.index.equals(self.probabilities.index), "priming is of other cells")

    def __repr__(self) -> str:
        states = spec.sample_of(self.probabilities.columns, 10)
        return f"FateMap({len(self.probabilities):,} cells towards {states})"


@attrs.frozen
class Fates(spec.Method):
    """The probability that a walk from each cell ends in each terminal state."""

    name = "fates"
    reads_any_layer = False

    towards: tuple[str, ...] | None = option(
        None, "The states to end in, intermediate ones included. By default, the terminal states."
    )
    priming: Literal["entropy", "kl"] = option(
        "kl", "Measure commitment by low entropy, or by divergence from the mean fate."
    )
    absorption_times: bool = option(False, "Also compute the mean number of steps to each state.")

    def run(self, chain: spec.Chain, states: spec.States, context: spec.Context) -> FateMap:
        """Make the cells that represent the states absorbing, and follow the chain to them."""
        if not states.memberships.index.equals(chain.cells):
            raise spec.DataError(
                "The states are of other cells than the chain, or of the same in another order. "
                "Estimate them from this chain."
            )
        names = self._targets(states)
        absorption = Absorption(
            chain.matrix,
            [states.positions(name) for name in names],
            lambda matrix, rhs: context.solver.solve(matrix, rhs, context),
        )
        _warn_of_lost_walks(absorption, chain.cells, context)
        probabilities = absorption.probabilities()
        times = absorption.mean_times() if self.absorption_times else None
        return FateMap(
            probabilities=pd.DataFrame(probabilities, chain.cells, names),
            priming=pd.Series(self._priming(probabilities), chain.cells, name="priming"),
            absorption_times=None if times is None else pd.DataFrame(times, chain.cells, names),
        )

    def _targets(self, states: spec.States) -> list[str]:
        names = list(dict.fromkeys(states.terminal if self.towards is None else self.towards))
        for name in names:
            if name not in states.names:
                hint = " To make a state of a cluster, name it in estimator.add_terminal."
                raise spec.OptionError(spec.unknown("state", name, states.names) + hint)
        if not names:
            raise spec.DataError(
                "There is no state to compute fates towards. Set estimator.terminal or "
                f"fates.towards to some of {spec.sample_of(states.names, 20)}."
            )
        return names

    def _priming(self, probabilities: Array) -> Array:
        if self.priming == "entropy":
            score = -entr(probabilities).sum(axis=1)
        else:
            score = rel_entr(probabilities, np.nanmean(probabilities, axis=0)).sum(axis=1)
        deficit = np.nanmax(score) - score
        # Where all cells score alike, each is as committed as the most committed.
        priming: Array = 1 - deficit / max(np.nanmax(deficit), _TOLERANCE)
        return priming


def _warn_of_lost_walks(absorption: Absorption, cells: pd.Index, context: spec.Context) -> None:
    if absorption.stranded.any():
        context.warn(
            f"{absorption.stranded.sum():,} cells reach none of the states and get no fate: "
            f"{spec.sample_of(cells[absorption.stranded])}. To include them, make a state among "
            "them terminal."
        )
    if (lost := absorption.lost_share > _TOLERANCE).any():
        context.warn(
            f"Walks from {lost.sum():,} other cells can end among those without a fate (up to "
            f"{absorption.lost_share.max():.2%} of them). Their fates count only the walks that "
            "reach a state."
        )
