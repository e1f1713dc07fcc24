"""What an aligner is given, and what it returns."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

from .arrays import Array
from .errors import require
from .trajectory import Trajectory

Pair: TypeAlias = tuple[str | None, str | None]
"""A node of the first tree and one of the second. None is a gap."""

GAP = "#"
MATCH_WEIGHT = 0.9
"""The share of the matched pairs in the normalised distance: α in the CAPITAL paper."""


def _as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(items)


@attrs.frozen(eq=False)
class Side:
    """One of the two data sets. Both hold the same genes, in one order and under one name."""

    adata: AnnData
    trajectory: Trajectory

    def __attrs_post_init__(self) -> None:
        require(
            self.trajectory.groups.index.equals(self.adata.obs_names),
            "the trajectory must cover the cells of the data, in their order",
        )


@attrs.frozen(eq=False, repr=False)
class Warping:
    """How time runs along one lineage in the two data sets."""

    times: tuple[pd.Series, pd.Series]
    """For each side, the pseudotime of every cell; NaN off the lineage."""

    path: Array
    """Steps x 2: pseudotimes of the first and the second side that correspond."""

    distance: float
    """The root mean square difference of expression along the path."""

    def __attrs_post_init__(self) -> None:
        require(self.path.ndim == 2 and self.path.shape[1] == 2, "the path needs two columns")
        require((np.diff(self.path, axis=0) >= 0).all(), "the path must not run back in time")

    def to_first(self, times: Array) -> Array:
        """Translate times of the second side; NaN beyond the stretch that the path covers."""
        knots, knot_of_step = np.unique(self.path[:, 1], return_inverse=True)
        images = np.bincount(knot_of_step, self.path[:, 0]) / np.bincount(knot_of_step)
        return np.asarray(np.interp(times, knots, images, left=np.nan, right=np.nan))

    def aligned_times(self, side: int) -> pd.Series:
        """Return each cell's place on the shared axis, which is the first side's pseudotime."""
        own = self.times[side]
        return pd.Series(self.to_first(own.to_numpy()), own.index) if side else own

    def __repr__(self) -> str:
        first, second = (times.count() for times in self.times)
        return f"Warping({first:,} and {second:,} cells, distance {self.distance:.3g})"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Alignment:
    """Two trajectories laid over each other: a tree of pairs, and a warping for each lineage."""

    pairs: tuple[Pair, ...] = attrs.field(converter=_as_tuple)
    """The nodes of the aligned tree, each after its parent."""

    parents: tuple[int, ...] = attrs.field(converter=_as_tuple)
    """For each pair, the position of its parent; -1 for the first."""

    costs: tuple[float, ...] = attrs.field(converter=_as_tuple)
    """What each pair adds to the distance."""

    warpings: dict[str, Warping] = attrs.field(factory=dict)
    """By the names in `lineages`; empty until an aligner has matched the cells."""

    def __attrs_post_init__(self) -> None:
        require(
            0 < len(self.pairs) == len(self.parents) == len(self.costs),
            "there must be pairs, each with a parent and a cost",
        )
        require((None, None) not in self.pairs, "two gaps cannot be a pair")
        require(
            self.parents[0] == -1 and all(0 <= up <= i for i, up in enumerate(self.parents[1:])),
            "the root must come first, and every other pair after its parent",
        )
        require(np.isfinite(self.costs).all(), "the costs must be finite")
        for side in (0, 1):
            nodes = _nodes(self.pairs, side)
            require(len(set(nodes)) == len(nodes), "a node is in more than one pair")
        require(set(self.warpings) <= set(self.lineages), "a warping belongs to no lineage")

    @property
    def matches(self) -> dict[str, str]:
        """The partner of each node of the first tree that has one."""
        return {one: other for one, other in self.pairs if one is not None and other is not None}

    @property
    def distance(self) -> float:
        return float(sum(self.costs))

    @property
    def normalized_distance(self) -> float:
        """A weighted mean of the cost of a match and of a gap: comparable between tree sizes."""
        costs, is_gap = np.array(self.costs), np.array([None in pair for pair in self.pairs])
        match, gap = (costs[kind].sum() / (kind.sum() + 1) for kind in (~is_gap, is_gap))
        return float(MATCH_WEIGHT * match + (1 - MATCH_WEIGHT) * gap)

    @property
    def lineages(self) -> dict[str, tuple[tuple[str, ...], tuple[str, ...]]]:
        """The nodes of either side on each path from the root that both sides share.

        A path is shared if it holds a match with no other match below it; so a branch that only
        one side has is no lineage. Each is named after its last nodes, as `first/second`.
        """
        paths: list[tuple[int, ...]] = []
        for position, parent in enumerate(self.parents):
            paths.append((*(paths[parent] if position else ()), position))
        matched = {position for position, pair in enumerate(self.pairs) if None not in pair}
        last_matches = matched - {above for match in matched for above in paths[match][:-1]}
        lineages = {}
        for match in sorted(last_matches):
            # A tail without a partner belongs to the lineage as far as it does not fork.
            end = match
            while self.parents.count(end) == 1:
                end = self.parents.index(end)
            pairs = [self.pairs[position] for position in paths[end]]
            first, second = _nodes(pairs, 0), _nodes(pairs, 1)
            lineages[f"{first[-1]}/{second[-1]}"] = first, second
        return lineages

    def table(self) -> pd.DataFrame:
        """Return the aligned tree, one row a pair."""
        table = pd.DataFrame(self.pairs, columns=["first", "second"]).rename_axis("pair")
        return table.assign(parent=self.parents, cost=self.costs)

    def __repr__(self) -> str:
        lines = [f"Alignment at distance {self.distance:.3g}"]
        depths = {-1: 0}
        for position, pair in enumerate(self.pairs):
            depths[position] = depths[self.parents[position]] + 1
            lines.append("  " * depths[position] + " / ".join(node or GAP for node in pair))
        return "\n".join(lines)


def _nodes(pairs: Iterable[Pair], side: int) -> tuple[str, ...]:
    return tuple(node for pair in pairs if (node := pair[side]) is not None)
