"""Naming states after clusters, and changing them by hand. Works with any estimator."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import attrs
import numpy as np
import pandas as pd

from fatekit.declare.slots import StateKeys
from fatekit_spec import (
    Array,
    Chain,
    Context,
    DataError,
    OptionError,
    States,
    sample_of,
    unknown,
)
from fatekit_spec.states import CORE_SIZE

# Keeps the time spent in a cluster finite when the chain cannot leave it.
SURVIVAL_PER_STEP = 0.999


def name_states(states: States, clusters: pd.Series | None) -> States:
    """Name each state after the commonest cluster of its cells.

    States that share a cluster are numbered, the largest first. If only one of them is initial or
    terminal, that one keeps the plain name.
    """
    if clusters is None:
        return states
    by_cluster = defaultdict(list)
    for state in states.memberships.sum().sort_values(ascending=False).index:
        votes = clusters.iloc[states.positions(state)].dropna().astype(str)
        by_cluster[votes.mode()[0] if len(votes) else "unlabelled"].append(state)

    names: dict[str, str] = {}
    for cluster, sharing in by_cluster.items():
        with_role = [state for state in sharing if state in (*states.terminal, *states.initial)]
        plain = next((group for group in (sharing, with_role) if len(group) == 1), [])
        numbered = _numbered(cluster, set(clusters.cat.categories))
        names |= {state: cluster if state in plain else next(numbered) for state in sharing}
    return states.renamed(names)


def _numbered(cluster: str, taken: set[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"{cluster}_{number}") not in taken)


def _cluster_of(state: str) -> str:
    return re.sub(r"_\d+$", "", state)


def check_names(keys: StateKeys, cells: pd.Index, clusters: pd.Series | None) -> None:
    """Refuse, before there are states, the names that none could have."""
    for state, members in (keys.declare or {}).items():
        if strays := [cell for cell in members if cell not in cells]:
            raise DataError(f"The data has no cells {sample_of(strays)}, declared as {state!r}.")
    if both := {*(keys.terminal or ()), *keys.add_terminal} & set(keys.initial or ()):
        raise OptionError(f"{sample_of(both)} cannot be both initial and terminal.")
    if clusters is None:
        return
    merged, renamed = keys.merge or {}, keys.rename or {}
    possible = [*clusters.cat.categories, *(keys.declare or {}), *merged, *renamed.values()]
    roles = [*(keys.terminal or ()), *keys.add_terminal, *(keys.initial or ())]
    for name in [*roles, *renamed, *(part for parts in merged.values() for part in parts)]:
        if name not in possible and _cluster_of(name) not in [*possible, "unlabelled"]:
            raise DataError(unknown("state or cluster", name, possible))


@attrs.define
class StateEditor:
    """Applies the keys of the estimator's slot to the states that it found."""

    states: States
    chain: Chain
    clusters: pd.Series | None
    context: Context

    def start_at_ends_of(self, backward: States) -> None:
        """Make initial states of the terminal states of the backward chain."""
        origins = {f"origin {name}": backward.positions(name) for name in backward.terminal}
        for name, cells in origins.items():
            self.declare(name, cells)
        self.states = attrs.evolve(self.states, initial=list(origins))

    def apply(self, keys: StateKeys) -> States:
        self.states = name_states(self.states, self.clusters)
        for name, cells in (keys.declare or {}).items():
            self.declare(name, np.flatnonzero(self.chain.cells.isin(cells)))
        for name, parts in (keys.merge or {}).items():
            self.merge(name, [self._state_for(part) for part in parts])
        for old, new in (keys.rename or {}).items():
            self.merge(new, [self._state_for(old)])

        def states_for(names: Sequence[str]) -> list[str]:
            """A renamed state still answers to its old name, unless another has taken that."""
            renamed = {o: n for o, n in (keys.rename or {}).items() if o not in self.states.names}
            return [self._state_for(renamed.get(name, name)) for name in names]

        terminal = states_for([*(keys.terminal or ()), *keys.add_terminal])
        initial = states_for(keys.initial or ())
        by_hand = {*terminal, *initial}
        if keys.terminal is None:
            terminal = [name for name in self.states.terminal if name not in by_hand] + terminal
        if keys.initial is None:
            initial = [name for name in self.states.initial if name not in by_hand]
        return attrs.evolve(
            self.states, terminal=dict.fromkeys(terminal), initial=dict.fromkeys(initial)
        )

    def declare(self, name: str, cells: Array) -> None:
        """Add a state made of these cells. It replaces one of its name, or that it swallows."""
        if not len(cells):
            raise DataError(f"The state {name!r} has no cells left after filtering. Name others.")
        memberships = self.states.memberships.copy()
        memberships.iloc[cells] = 0.0
        memberships[name] = np.bincount(cells, minlength=len(memberships)).astype(float)
        labels = self.states.labels.astype(object).where(self.states.labels != name)
        labels.iloc[cells] = name
        self._replace(memberships, labels, {})

    def merge(self, name: str, parts: Sequence[str]) -> None:
        """Replace states by one that keeps the cells of all."""
        parts = list(dict.fromkeys(parts))
        if name in set(self.states.names) - set(parts):
            raise OptionError(f"There is a state {name!r} already. Merge it too, or rename it.")
        if len(parts) == 1:
            self.states = self.states.renamed({parts[0]: name})
            return
        memberships = self.states.memberships.drop(columns=parts)
        memberships[name] = self.states.memberships[parts].sum(axis=1)
        labels = self.states.labels.astype(object).mask(self.states.labels.isin(parts), name)
        self._replace(memberships, labels, dict.fromkeys(parts, name))

    def _state_for(self, name: str) -> str:
        """Return `name` once it is a state: a cluster's states merge, or its tip becomes one."""
        if name in self.states.names:
            return name
        clusters = [] if self.clusters is None else list(self.clusters.cat.categories)
        if name not in clusters:
            raise DataError(unknown("state", name, dict.fromkeys([*self.states.names, *clusters])))
        if parts := [s for s in self.states.names if _cluster_of(s) == name and s not in clusters]:
            self.merge(name, parts)
        else:
            self.context.warn(f"No macrostate lies in {name!r}; its innermost cells stand for it.")
            self.declare(name, self._innermost(np.flatnonzero(self.clusters == name)))
        return name

    def _innermost(self, cells: Array) -> Array:
        """Return those of `cells` from which the chain takes longest to leave them."""
        within = SURVIVAL_PER_STEP * self.chain.matrix[cells][:, cells]
        steps = self.context.solver.solve(within, np.ones((len(cells), 1)), self.context)
        innermost: Array = cells[np.argsort(-steps[:, 0], kind="stable")[:CORE_SIZE]]
        return innermost

    def _replace(self, memberships: pd.DataFrame, labels: pd.Series, heirs: dict[str, str]) -> None:
        old = self.states
        names = memberships.columns[memberships.columns.isin(labels.dropna())]
        memberships = memberships[names]

        def surviving(role: Sequence[str]) -> list[str]:
            return [name for name in dict.fromkeys(heirs.get(n, n) for n in role) if name in names]

        evidence, coarse = old.evidence.reindex(names), None
        if old.coarse is not None:
            chi = memberships.to_numpy()
            projected = np.linalg.lstsq(chi.T @ chi, chi.T @ (self.chain.matrix @ chi))[0]
            coarse = pd.DataFrame(projected, names, names)
            evidence = evidence.assign(stability=projected.diagonal())
        terminal = surviving(old.terminal)
        self.states = attrs.evolve(
            old,
            memberships=memberships,
            labels=labels.astype(pd.CategoricalDtype(names)),
            terminal=terminal,
            initial=[name for name in surviving(old.initial) if name not in terminal],
            evidence=evidence,
            coarse=coarse,
        )
