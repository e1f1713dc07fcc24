"""A connected chain as a landscape: how late each place is, and which places are dead ends.

The two questions are kept apart. The net flow along the edges says what is early and late. The
walk that ignores direction says what is a dead end, so a fate whose velocities have faded
is still seen.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from fatekit.numerics.compiled import quiet_blas
from fatekit_spec import Array, Sparse

# A dead end must hold a walk this many times longer than the runners-up do.
_STANDING_OUT = 2.9
_RUNNERS_UP = 20
_MOST_TIPS = 40


class Landscape:
    """Built from `flow`, the summed transition probabilities between groups of cells."""

    def __init__(self, flow: Sparse) -> None:
        self._links = (flow + flow.T) / 2
        self._volumes = self._links @ np.ones(flow.shape[0])
        self._laplacian = scipy.sparse.diags(self._volumes) - self._links
        # The constant fixes the level that a Laplacian leaves free.
        with quiet_blas():
            self._green = scipy.linalg.inv(self._laplacian.toarray() + 1 / flow.shape[0])

        gain = (flow.T - flow) @ np.ones(flow.shape[0])
        # Smoothing evens out stray cells. It follows only two-way links, which cross no real step.
        two_way = flow.multiply(flow.T).sqrt() + 1e-9 * scipy.sparse.identity(flow.shape[0])
        potential = two_way @ (self._green @ gain) / (two_way @ np.ones(flow.shape[0]))
        self.potential: Array = potential - potential.min()
        """Rises along the net flow: by about log(k) over an edge crossed k times more one way."""

    def farthest(self) -> int:
        """Return the node that is hardest to reach from all others."""
        return int((self._green.diagonal() - 1 / self._volumes).argmax())

    def tips(self, origin: int, is_rival: Array, least: float = 1) -> dict[int, float]:
        """Return the far ends of the dead ends that stand out, and how many times over they do.

        They are seen from `origin`, and measured against the dead ends at the `is_rival` nodes.
        A `least` below 1 also admits those that reach only that share of the bar.
        """
        holding_times, rivals = {}, []
        for tip, time in self._longest_dead_ends(origin):
            holding_times[tip] = time
            if is_rival[tip]:
                rivals.append(time)
            if len(rivals) == _MOST_TIPS + _RUNNERS_UP:
                break
        bar = _bar_to_stand_out(rivals)
        return {tip: time / bar for tip, time in holding_times.items() if time > least * bar}

    def depth(self, tip: int, origin: int, other_tips: Sequence[int]) -> Array:
        """Return how far each node lies in the dead end of `tip`: 0 outside, 1 at its far end."""
        # One step more blunts the spike where the walks start.
        visits = self._links @ self._visits_from(np.array([tip]), origin)[0] / self._volumes
        junction = visits[list(other_tips)].max(initial=_middle(visits))
        excess = (visits - junction).clip(0)
        return np.asarray(excess / (excess.max() or 1))

    def potential_at_mouth(self, depth: Array) -> float:
        """Return the potential just outside a dead end."""
        exits = (self._links @ depth) * (depth == 0)
        return float(np.average(self.potential, weights=exits)) if exits.any() else 0

    def peaks(self, prominence: float) -> list[Array]:
        """Return a depth for each peak from which one must descend `prominence` to get higher."""
        potential = self.potential
        highest_neighbor = (self._links > 0).multiply(potential).max(axis=1).toarray().ravel()
        depths: list[Array] = []
        for summit in np.flatnonzero(potential >= highest_neighbor - 1e-9):
            if any(depth[summit] for depth in depths):
                continue
            height = (1 + (potential - potential[summit]) / prominence).clip(0)
            high = np.flatnonzero(height)
            hills = connected_components(self._links[high][:, high])[1]
            height[high[hills != hills[np.searchsorted(high, summit)]]] = 0
            if height.max() <= 1 + 1e-9:
                depths.append(height)
        return depths

    def is_on_the_way(self, depth: Array, origin: int, tips: Sequence[int]) -> bool:
        """Whether a region lies on the road from `origin` to one of `tips`."""
        start = depth / depth.sum()
        visits = start @ self._green - self._green[origin]
        return bool((visits[list(tips)] >= visits @ start).any())

    def _longest_dead_ends(self, origin: int) -> Iterator[tuple[int, float]]:
        """Yield the node farthest from the roads to those before it, and how long it holds a walk.

        Visits from a node level off where its road joins a known one. Their excess over that
        level adds up to the time to get there, and its Rayleigh quotient is the holding time.
        """
        visits = self._visits_from(np.arange(len(self.potential)), origin)
        junctions = _middle(visits)
        escape_times = (visits - junctions[:, None]).clip(0) @ self._volumes
        tips = []
        while escape_times.max() > 1e-6:
            tips.append(tip := int(escape_times.argmax()))
            excess = (visits[tip] - junctions[tip]).clip(0)
            yield tip, excess**2 @ self._volumes / (excess @ (self._laplacian @ excess))
            near = np.flatnonzero(visits[:, tip] > junctions)
            junctions[near] = visits[near, tip]
            escape_times[near] = (visits[near] - junctions[near, None]).clip(0) @ self._volumes
            escape_times[tips] = 0

    def _visits_from(self, starts: Array, origin: int) -> Array:
        """Return how often a walk from each start comes to each node, for the node's volume.

        The walks ignore direction and stop at `origin`. Starting at a node is not a visit.
        """
        visits: Array = self._green[starts] - self._green[origin]
        visits[np.arange(len(starts)), starts] -= 1 / self._volumes[starts]
        return visits - visits[:, [origin]]


def _middle(values: Array) -> Array:
    """Return the upper median along the last axis, which is faster than the true one."""
    middle = values.shape[-1] // 2
    return np.partition(values, middle)[..., middle]


def _bar_to_stand_out(times: Sequence[float]) -> float:
    """Find the last time that stands out from those after it, and return what it had to exceed."""
    # A node alone holds a walk for one step; that stands in where the runners-up run out.
    padded = np.r_[times, np.ones(_RUNNERS_UP)]
    for rank in reversed(range(min(len(times), _MOST_TIPS))):
        bar = _STANDING_OUT * float(np.median(padded[rank + 1 : rank + 1 + _RUNNERS_UP]))
        if times[rank] > bar:
            return bar
    return np.inf
