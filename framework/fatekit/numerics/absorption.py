"""Where the walks of a Markov chain end, and how long they take."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from fatekit_spec import Array, Sparse

# A mean time is a ratio to the probability, and below this the solver's error swamps it.
_RAREST_TIMED_FATE = 1e-8


class Absorption:
    """A chain whose walks stop on entering any of `targets`: disjoint arrays of positions.

    `solve(Q, B)` returns X with (I - Q) X = B.
    """

    def __init__(
        self, matrix: Sparse, targets: Sequence[Array], solve: Callable[[Sparse, Array], Array]
    ) -> None:
        arrived = np.zeros((matrix.shape[0], len(targets)))
        for column, positions in enumerate(targets):
            arrived[positions, column] = 1
        is_target = arrived.sum(axis=1) > 0
        self.stranded = ~can_reach(matrix, is_target)
        """Which cells have no path to a target."""

        self._steps = _without_rows(matrix, is_target | self.stranded)
        self._solve = solve
        self._hits = solve(self._steps, arrived).clip(0, 1)
        self._hits[is_target] = arrived[is_target]
        self._hits[self.stranded] = np.nan

    @property
    def lost_share(self) -> Array:
        """The share of each cell's walks that get stranded on the way."""
        lost: Array = np.nan_to_num(1 - self._hits.sum(axis=1))
        return lost

    def probabilities(self) -> Array:
        """Return cells x targets: where the walks that arrive do so. NaN for stranded cells."""
        with np.errstate(invalid="ignore"):
            shares: Array = self._hits / self._hits.sum(axis=1, keepdims=True)
        return shares

    def mean_times(self) -> Array:
        """Return cells x targets: the mean length of the walks that end there, NaN if none do."""
        first_step = self._steps @ np.nan_to_num(self._hits)
        weighted_times = self._solve(self._steps, first_step)
        return weighted_times / np.where(self._hits > _RAREST_TIMED_FATE, self._hits, np.nan)


def can_reach(matrix: Sparse, is_goal: Array) -> Array:
    """Return which cells have a path of positive probability to a goal."""
    edges = matrix if matrix.data.all() else scipy.sparse.csr_matrix(matrix > 0)
    count, classes = connected_components(edges, connection="strong")
    # Usually every class holds a goal, which saves transposing the graph.
    if len(np.unique(classes[is_goal])) == count:
        return np.ones(len(classes), bool)
    steps = dijkstra(edges.T, indices=np.flatnonzero(is_goal), min_only=True, unweighted=True)
    reaches: Array = np.isfinite(steps)
    return reaches


def _without_rows(matrix: Sparse, is_dropped: Array) -> Sparse:
    """Zero some rows. The indices are shared, which is far cheaper than cutting the rows out."""
    data = matrix.data.copy()
    data[np.repeat(is_dropped, np.diff(matrix.indptr))] = 0
    return scipy.sparse.csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)
