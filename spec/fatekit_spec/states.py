"""The result of an estimator."""

from collections.abc import Iterable, Mapping
from typing import Self

import attrs
import numpy as np
import pandas as pd

from .arrays import Array
from .errors import require, sample_of

CORE_SIZE = 30


def core_cells(memberships: pd.DataFrame, size: int = CORE_SIZE) -> pd.Series:
    """Label the `size` most confident cells of each state, among those that it leads in.

    A state that leads in no cell takes its single best cell, so none is empty. Ties go by the
    cells' names, so neither their order nor rounding errors matter.
    """
    values = memberships.to_numpy().round(6)
    leader = values.argmax(axis=1)
    codes = np.full(len(values), -1)
    for state in range(values.shape[1]):
        own = np.flatnonzero(leader == state)
        confidence = pd.Series(values[own, state]).nlargest(size, keep="all")
        best = own[confidence.index]
        codes[best[np.lexsort((memberships.index[best], -confidence))[:size]]] = state
    for state in np.setdiff1d(np.arange(values.shape[1]), codes):
        is_spare = (codes < 0) | (np.bincount(codes + 1)[codes + 1] > 1)
        codes[np.where(is_spare, values[:, state], -np.inf).argmax()] = state
    return pd.Series(pd.Categorical.from_codes(codes, memberships.columns), memberships.index)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(names)


@attrs.frozen(eq=False, repr=False, kw_only=True)
class States:
    """Macrostates, their roles, and the evidence for both."""

    memberships: pd.DataFrame
    """Cells x states, non-negative. States are named by strings."""

    terminal: tuple[str, ...] = attrs.field(converter=_names)
    initial: tuple[str, ...] = attrs.field(default=(), converter=_names)

    labels: pd.Series = attrs.field()
    """For the cells that represent a state, its name; NaN elsewhere. Categories are the states."""

    evidence: pd.DataFrame = attrs.field()
    """States x measures, such as `stability` and `stationary`."""

    coarse: pd.DataFrame | None = None
    """Transition probabilities between the states."""

    eigenvalues: Array | None = None

    candidates: pd.DataFrame | None = None
    """The numbers of states that were considered (the index) x the scores of each."""

    details: dict[str, float | str] = attrs.field(factory=dict)
    """Single facts, such as `crispness` and the rule that chose the number of states."""

    @labels.default
    def _most_confident_cells(self) -> pd.Series:
        return core_cells(self.memberships)

    @evidence.default
    def _no_evidence(self) -> pd.DataFrame:
        return pd.DataFrame(index=self.memberships.columns)

    def __attrs_post_init__(self) -> None:
        names = list(self.names)
        require(all(isinstance(name, str) for name in names), "states must be named by strings")
        require(len(set(names)) == len(names), "two states share a name")
        require((self.memberships.to_numpy() >= 0).all(), "memberships are negative or NaN")
        require(
            isinstance(self.labels.dtype, pd.CategoricalDtype)
            and list(self.labels.cat.categories) == names
            and self.labels.index.equals(self.memberships.index),
            "labels must be a categorical over the cells and states of the memberships",
        )
        empty = set(names) - set(self.labels.dropna())
        require(not empty, f"no cell represents the states {sample_of(empty)}")
        strays = {*self.terminal, *self.initial} - set(names)
        require(not strays, f"{sample_of(strays)} have a role but are not states")
        both = set(self.terminal) & set(self.initial)
        require(not both, f"{sample_of(both)} are both initial and terminal")
        require(list(self.evidence.index) == names, "the evidence needs one row for each state")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.memberships.columns)

    def positions(self, *names: str) -> Array:
        """Return the positions of the cells that represent any of these states."""
        return np.flatnonzero(self.labels.isin(names))

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        """Return the same states with some names changed."""
        names = dict(new_names)
        return attrs.evolve(
            self,
            memberships=self.memberships.rename(columns=names),
            terminal=[names.get(name, name) for name in self.terminal],
            initial=[names.get(name, name) for name in self.initial],
            labels=self.labels.cat.rename_categories(names),
            evidence=self.evidence.rename(index=names),
            coarse=None if self.coarse is None else self.coarse.rename(index=names, columns=names),
        )

    def table(self) -> pd.DataFrame:
        """Return each state's role beside the evidence for it."""
        roles = dict.fromkeys(self.initial, "initial") | dict.fromkeys(self.terminal, "terminal")
        table = self.evidence.rename_axis("state")
        table.insert(0, "role", [roles.get(name, "intermediate") for name in self.names])
        return table

    def __repr__(self) -> str:
        return f"States of {len(self.memberships):,} cells\n{self.table().round(3)}"

    def _repr_html_(self) -> str:
        return self.table().round(3).to_html()
