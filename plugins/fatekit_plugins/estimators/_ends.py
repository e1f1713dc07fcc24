"""Where the process that a chain describes starts and ends, whatever the number of macrostates."""

import attrs
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

import fatekit_spec as spec
from fatekit_spec import Array, Sparse
from fatekit_spec.states import core_cells

from ._landscape import Landscape
from ._lumping import lump
from .gpcca import MOST_STATES

_N_GROUPS = 1500
# Parts that are linked by less are separate in all but name.
_NEGLIGIBLE_FLOW = 1e-8
# A smaller difference in potential can come from uneven sampling alone.
_CLEAR_RISE = 1.0
# Places within this share of the whole rise are equally late.
_SAME_STAGE = 0.15
# A dead end that clears the bar by less than this factor needs the flow to confirm it.
_BEYOND_DOUBT = 1.5
# One that the flow confirms is reported if it reaches this share of the bar.
_NEAR_MISS = 0.9
# Cells represent an end if they lie this deep in it on average.
_DEEP_ENOUGH = 0.5
# Memberships are flat along a committed branch. Among cells this close, the deepest represent it.
_NEAR_TIE = 0.02


@attrs.frozen(eq=False, kw_only=True)
class Ends:
    """The places where walks start and stop. For a backward chain they stop at the origin."""

    groups: Array
    """The group of each cell."""

    potential: Array
    """For each group, how far along the walks it lies; 0 where its component starts."""

    depths: Array
    """Ends x groups: 1 at the heart of an end, falling to 0 outside it."""

    is_terminal: Array
    """For each end, whether walks stop there rather than start."""

    n_closed: int
    """The number of sets of cells that no walk leaves."""

    near_misses: list[Array]
    """The depths of the late dead ends that are a little too shallow to count."""

    @property
    def has_direction(self) -> bool:
        return bool(self.potential.max() > _CLEAR_RISE)

    def representatives(self, memberships: pd.DataFrame, size: int) -> pd.Series:
        """Label the `size` most confident cells of each state."""
        depth = self.depths.max(axis=0)[self.groups]
        return core_cells(memberships * (1 + _NEAR_TIE * depth[:, None]), size)

    def depths_of(self, labels: pd.Series) -> Array:
        """Return ends x states: how deep the cells of each state lie in each end."""
        return np.array([self.mean_by_state(depth, labels) for depth in self.depths])

    def mean_by_state(self, values: Array, labels: pd.Series) -> Array:
        """Average the groups' values over the cells of each state."""
        codes = labels.cat.codes.to_numpy()
        cells = np.flatnonzero(codes >= 0)
        return np.bincount(codes[cells], values[self.groups[cells]]) / np.bincount(codes[cells])

    def match(self, labels: pd.Series) -> Array:
        """Return for each end the state that lies deepest in it; -1 if none lies in it."""
        depths = self.depths_of(labels)
        return np.where(depths.max(axis=1) >= _DEEP_ENOUGH, depths.argmax(axis=1), -1)

    def cells_in(self, depth: Array) -> Array:
        """Return the positions of the cells that lie in an end, the deepest first."""
        depths = depth[self.groups]
        return np.argsort(-depths, kind="stable")[: (depths >= _DEEP_ENOUGH).sum()]

    def count_touched(self, cells: Array) -> int:
        """Return the number of ends that hold any of these cells."""
        return int((self.depths[:, self.groups[cells]].max(axis=1) >= _DEEP_ENOUGH / 2).sum())


def find_ends(chain: spec.Chain) -> Ends:
    """Survey each connected component of the chain."""
    groups, flow = lump(chain.matrix, _N_GROUPS)
    flow = flow.multiply(flow > _NEGLIGIBLE_FLOW).tocsr()
    closed = _closed_classes(flow)
    potential = np.zeros(flow.shape[0])
    starts: list[Array] = []
    stops: list[Array] = []
    near_misses: list[Array] = []
    count, components = connected_components(flow)
    for nodes in (np.flatnonzero(components == component) for component in range(count)):
        within = flow[nodes][:, nodes]
        # The rules are about development, so they see a backward chain turned around.
        landscape = Landscape(within.T.tocsr() if chain.backward else within)
        late = landscape.potential
        if late.max() <= _CLEAR_RISE:
            first, near, last = list[Array](), list[Array](), _undirected_ends(landscape)
        else:
            origins, fates, near = _origins_and_fates(landscape)
            first, last = (fates, origins) if chain.backward else (origins, fates)
        potential[nodes] = late.max() - late if chain.backward else late
        for found, depths in ((starts, first), (stops, last), (near_misses, near)):
            found += [np.bincount(nodes, depth, len(potential)) for depth in depths]
    stops += [inside for inside in closed if not any(inside[end.argmax()] for end in stops)]
    return Ends(
        groups=groups,
        potential=potential,
        depths=np.array([*stops, *starts]),
        is_terminal=np.arange(len(stops) + len(starts)) < len(stops),
        n_closed=len(closed),
        near_misses=[] if chain.backward else near_misses,
    )


def _origins_and_fates(landscape: Landscape) -> tuple[list[Array], list[Array], list[Array]]:
    """Sort the dead ends into sources, fates and near misses. Sinks of the flow are fates too."""
    potential = landscape.potential
    origin, stage = int(potential.argmin()), _SAME_STAGE * potential.max()
    origins, fates = [(1 - potential / (1.5 * stage)).clip(0)], {}
    tips = landscape.tips(origin, is_rival=potential > stage, least=_NEAR_MISS)
    near_misses = []
    for tip, depth in _depths(landscape, origin, tips).items():
        heart = (depth - _DEEP_ENOUGH).clip(0)
        level = np.average(potential, weights=heart)
        spread = np.sqrt(np.average((potential - level) ** 2, weights=depth**2))
        rise = level - landscape.potential_at_mouth(heart)
        # A bulge on the side of a stream can pass for a shallow dead end, but the flow neither
        # rests in it nor leads into it.
        is_confirmed = level > potential.max() / 2 and (spread < _CLEAR_RISE or rise > spread / 2)
        if tips[tip] <= 1:
            if is_confirmed and rise >= -stage / 2:
                near_misses.append(depth)
        elif rise < -stage / 2:
            origins.append(depth)
        elif level > stage and (tips[tip] > _BEYOND_DOUBT or is_confirmed):
            fates[tip] = depth
    sinks = [
        sink
        for sink in landscape.peaks(_CLEAR_RISE)
        if not any(depth[sink.argmax()] > _DEEP_ENOUGH for depth in fates.values())
        and not landscape.is_on_the_way(sink, origin, list(fates))
    ]
    return origins, [*fates.values(), *sinks], near_misses


def _undirected_ends(landscape: Landscape) -> list[Array]:
    start = landscape.farthest()
    ends = _depths(landscape, start, landscape.tips(start, np.ones(len(landscape.potential), bool)))
    if not ends:
        return [np.ones(len(landscape.potential))]
    first, *others = ends
    return [*ends.values(), landscape.depth(start, first, others)]


def _depths(landscape: Landscape, origin: int, tips: dict[int, float]) -> dict[int, Array]:
    clear = [tip for tip, height in tips.items() if height > 1]
    depths = {tip: landscape.depth(tip, origin, [t for t in clear if t != tip]) for tip in tips}
    return {tip: depth for tip, depth in depths.items() if depth.any()}


def _closed_classes(flow: Sparse) -> list[Array]:
    count, classes = connected_components(flow, connection="strong")
    sources, targets = (classes[nodes] for nodes in flow.nonzero())
    closed = np.setdiff1d(np.arange(count), sources[sources != targets])
    if len(closed) > MOST_STATES:
        raise spec.DataError(
            f"The chain has {len(closed):,} separate sets of cells that no walk leaves, and each "
            f"needs a state; the limit is {MOST_STATES}. Add the connectivity kernel, use more "
            "neighbours or remove isolated cells."
        )
    return [(classes == label).astype(float) for label in closed]
