"""Whether the right ends and beginnings were found."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ..citations import CELLRANK_2
from ._base import EachInput, f1


def _recovered(
    states: spec.States, names: Sequence[str], wanted: Sequence[str], truth: spec.InputTruth
) -> tuple[int, int]:
    """Return how many of the `wanted` populations hold one of these states, and out of how many."""
    from ._labels import populations, true_clusters

    population = populations(wanted, truth.transitions)
    homes = true_clusters(truth).map(population).reindex(states.labels.index)
    hits: set[str] = set()
    for name in names:
        votes = homes.iloc[states.positions(name)]
        counts = votes.value_counts()
        hits.update(counts.index[counts > len(votes) / 2])
    return len(hits), len(set(population.values()))


def _role_f1(states: spec.States | None, truth: spec.InputTruth, role: str) -> float | None:
    if states is None or truth.clusters is None or not getattr(truth, role):
        return None
    names = getattr(states, role)
    hits, wanted = _recovered(states, names, getattr(truth, role), truth)
    return f1(hits / max(len(names), 1), hits / wanted)


@attrs.frozen
class TerminalF1(EachInput):
    """Recovery of the terminal clusters, from 0 to 1.

    A state recovers the cluster that holds over half of its cells. A second one there is false.
    """

    name = "terminal_f1"

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        return _role_f1(found.states, truth, "terminal")


@attrs.frozen
class InitialF1(EachInput):
    """Recovery of the initial clusters, from 0 to 1.

    Initial clusters that pass into each other, such as the phases of a cycle, count as one.
    """

    name = "initial_f1"

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        return _role_f1(found.states, truth, "initial")


@attrs.frozen
class TerminalStateIdentification(EachInput):
    """TSI: how early the terminal clusters appear as the number of macrostates grows, from 0 to 1.

    It scores the chain, whatever the pipeline's estimator: GPCCA finds 2, 3, ... macrostates, and
    the terminal clusters among them are summed and divided by the most that there could be.
    """

    name = "tsi"
    citations = (CELLRANK_2,)

    max_states: int | None = option(
        None,
        "The most macrostates to try. Omitted: four more than there are terminal clusters.",
        at_least=2,
        at_most=60,
    )

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        from ..estimators.gpcca import GPCCA

        if found.chain is None or truth.clusters is None or not truth.terminal:
            return None
        quiet = attrs.evolve(context, warn=lambda _: None)
        identified = possible = 0
        for count in range(2, (self.max_states or len(truth.terminal) + 4) + 1):
            states = GPCCA(n_states=count).run(found.chain, quiet)
            hits, wanted = _recovered(states, states.names, truth.terminal, truth)
            identified += min(hits, count)  # A conjugate pair can bring one state more.
            possible += min(wanted, count)
        return identified / possible
