"""The tree of fates, and how a cell commits to one.

A cell's destination is drawn first. For each branch the cell then gathers evidence: a Brownian
motion, with a drift if the branch leads to its destination. Its state is the posterior over
destinations. That state is a Markov process, and is exactly the chance of each fate.
"""

from collections.abc import Iterator

import attrs
import numpy as np

from fatekit_spec import Array

from . import Topology

FIRST_SPLIT = 0.25
MATURITY = 0.75
"""Time runs from 0 to 1. The splits are spread evenly between these two."""

PRIMING = 0.15
"""How long before a split cells start to lean one way."""

COMMITTED = 0.8
"""The chance of a branch at which a cell is labelled with it."""

CERTAIN = 1e4
"""Evidence that leaves no doubt: a cell always knows its root."""

CYCLE = 0.6
"""The length of the cell cycle. Cycling cells have negative times, and leave at time 0."""

PHASES = ("Cycling G1", "Cycling S", "Cycling G2M")


@attrs.frozen
class Branch:
    """An unbranched stretch of the tree."""

    name: str
    parent: "Branch | None"
    fates: tuple[str, ...]
    """The fates that it leads to."""

    @property
    def depth(self) -> int:
        return 0 if self.parent is None else self.parent.depth + 1

    @property
    def is_leaf(self) -> bool:
        return self.name in self.fates

    @property
    def first_cluster(self) -> str:
        return f"Early {self.name}" if self.is_leaf else self.name


def _halves(fates: tuple[str, ...]) -> list[tuple[str, ...]]:
    middle = len(fates) // 2
    return [half for half in (fates[:middle], fates[middle:]) if half]


def _subtree(branch: Branch, *, nested: bool) -> Iterator[Branch]:
    yield branch
    if not branch.is_leaf:
        for fates in _halves(branch.fates) if nested else [(fate,) for fate in branch.fates]:
            name = fates[0] if len(fates) == 1 else "-".join(("Pre", *fates))
            yield from _subtree(Branch(name, branch, fates), nested=nested)


class Lineage:
    """The branches, each after its parent."""

    def __init__(self, fates: tuple[str, ...], topology: Topology) -> None:
        if topology == "disconnected":
            roots = [Branch(f"Progenitor {i}", None, f) for i, f in enumerate(_halves(fates), 1)]
        else:
            roots = [Branch("Progenitor", None, fates)]
        self.fates = fates
        self.cycles = topology == "cyclic"
        self.branches = [b for root in roots for b in _subtree(root, nested=topology != "star")]
        self.leads_to = np.array([np.isin(fates, b.fates) for b in self.branches], dtype=float)
        depths = np.array([branch.depth for branch in self.branches])
        self.is_root = depths == 0
        spacing = (MATURITY - FIRST_SPLIT) / depths.max()
        self.starts = np.where(self.is_root, -np.inf, FIRST_SPLIT + (depths - 1) * spacing)

    @property
    def initial(self) -> tuple[str, ...]:
        return PHASES if self.cycles else tuple(b.name for b in self.branches if not b.parent)

    @property
    def transitions(self) -> tuple[tuple[str, str], ...]:
        """The (from, to) pairs of clusters, earlier ones first."""
        pairs: list[tuple[str, str]] = []
        if self.cycles:
            pairs += zip(PHASES, (*PHASES[1:], PHASES[0]), strict=True)
            pairs.append((PHASES[-1], self.branches[0].name))
        for branch in self.branches:
            if branch.parent:
                pairs.append((branch.parent.name, branch.first_cluster))
            if branch.is_leaf:
                pairs.append((branch.first_cluster, branch.name))
        return tuple(pairs)

    def commit(
        self, times: Array, shares: Array, destinations: Array, rng: np.random.Generator
    ) -> Array:
        """Return steps x cells x fates: the chance of each fate along each cell's history.

        `times` is steps x cells, and `shares`, the chances before any evidence, cells x fates.
        """
        exposure = np.maximum((times[..., None] - self.starts) / PRIMING + 1, 0) ** 3
        exposure[..., self.is_root] = CERTAIN
        steps = np.sqrt(np.diff(exposure, axis=0, prepend=0)) * rng.standard_normal(exposure.shape)
        evidence = steps.cumsum(axis=0) + exposure * self.leads_to.T[destinations]
        log_odds = np.log(shares) + (evidence - exposure / 2) @ self.leads_to
        odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def label(self, time: Array, chances: Array) -> tuple[Array, Array]:
        """Return each cell's branch and cluster, judged by its state and not by its future."""
        is_on = (chances @ self.leads_to.T > COMMITTED) & (time[:, None] >= self.starts)
        deepest = (is_on * np.arange(len(self.branches))).max(axis=1)
        branches = np.array([branch.name for branch in self.branches])[deepest]
        early = np.array([branch.first_cluster for branch in self.branches])[deepest]
        clusters = np.where(time < MATURITY, early, branches)
        phases = np.array(PHASES)[(time / CYCLE % 1 * len(PHASES)).astype(int)]
        return np.where(time < 0, "Cycle", branches), np.where(time < 0, phases, clusters)
