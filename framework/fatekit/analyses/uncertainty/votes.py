"""Count the draws that have each state, and those in which each gene is a leading driver."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import attrs
import pandas as pd

import fatekit_spec as spec

if TYPE_CHECKING:
    from anndata import AnnData

    from fatekit.analyses.drivers import Drivers


@attrs.define
class StateVotes:
    whole: spec.States
    estimator: Callable[[spec.Chain, spec.Context], spec.States]
    context: spec.Context
    _votes: list[pd.DataFrame] = attrs.field(factory=list, init=False)
    _failures: list[str] = attrs.field(factory=list, init=False)

    def add(self, chain: spec.Chain) -> None:
        from .matching import recovery  # SciPy's optimisers are slow to import

        try:
            self._votes.append(recovery(self.whole, self.estimator(chain, self.context)))
        except spec.DataError as error:
            self._failures.append(str(error))

    @property
    def _n_draws(self) -> int:
        return len(self._votes) + len(self._failures)

    def warn_of_failures(self, context: spec.Context) -> None:
        if self._failures:
            context.warn(
                f"The estimator failed in {len(self._failures)} of {self._n_draws} draws, which "
                f"count against the support of every state. {self._failures[0]}"
            )

    def table(self) -> pd.DataFrame | None:
        if not self._n_draws:
            return None
        roles = self.whole.table()[["role"]]
        none = pd.DataFrame(0.0, roles.index, ["found", "support"])
        return roles.join(sum(self._votes, none) / self._n_draws)


@attrs.define
class DriverVotes:
    whole: pd.DataFrame | None
    drivers: Drivers | None
    count: int
    """How many genes of each fate a draw votes for."""

    context: spec.Context
    _votes: Counter[tuple[str, str]] = attrs.field(factory=Counter, init=False)
    _n_draws: int = attrs.field(default=0, init=False)

    def add(self, adata: AnnData, fates: pd.DataFrame) -> None:
        if self.drivers is None:
            return
        self._n_draws += 1
        # Only the order of the genes matters, so the quickest test will do.
        ranking = attrs.evolve(self.drivers, test="fisher")
        with suppress(spec.DataError):  # too few cells of drivers.clusters were drawn
            ranked = ranking.run(adata, fates, self.context).dropna(subset="corr")
            leading = ranked.groupby("state").head(self.count)
            self._votes.update(zip(leading["state"], leading["gene"], strict=True))

    def table(self) -> pd.DataFrame | None:
        if self.whole is None or self.whole.empty:
            return None
        rows = self.whole[["state", "gene"]]
        votes = [self._votes[pair] for pair in rows.itertuples(index=False, name=None)]
        return rows.assign(support=pd.Series(votes, rows.index) / self._n_draws)
