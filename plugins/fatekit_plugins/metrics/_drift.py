"""The drift of a chain: the steps that leave a cell, less those that come back along each edge.

A cell's expected step would not do. In many dimensions it mostly undoes the cell's own noise.
"""

from typing import NamedTuple, Self

import numpy as np

import fatekit_spec as spec
from fatekit_spec import Array, Sparse

from ..representation import read_points
from ._statistics import cosines

ROUNDING = 1e-9
"""A drift that is this small beside the coordinates is none."""


class Drift(NamedTuple):
    points: Array
    vectors: Array
    """Forward in time, for a backward chain too."""

    neighbors: Sparse
    """The walk that goes to each neighbour equally often."""

    @classmethod
    def of(cls, found: spec.InputOutcome, use_rep: str) -> Self:
        assert found.chain is not None
        points = read_points(found.data, use_rep).astype(float)
        edges = spec.neighbor_graph(found.data) > 0
        neighbors = spec.Chain.from_weights(edges, found.chain.cells).matrix
        net_flow = found.chain.matrix - found.chain.matrix.T
        vectors = net_flow @ points - np.asarray(net_flow.sum(axis=1)) * points
        vectors[np.abs(vectors) < ROUNDING * np.abs(points).max()] = 0
        return cls(points, -vectors if found.chain.backward else vectors, neighbors)

    def across(self, is_source: Array, is_target: Array) -> float | None:
        """Score both sides of a border, so that a pull towards or away from it cancels out."""
        onwards, back = self._towards(is_source, is_target), self._towards(is_target, is_source)
        return None if onwards is None or back is None else (onwards - back) / 2

    def _towards(self, is_source: Array, is_target: Array) -> float | None:
        """Return the mean cosine with the way to the target; None if the two do not touch."""
        crossing = self.neighbors[is_source][:, is_target]
        shares = np.asarray(crossing.sum(axis=1))
        ways = crossing @ self.points[is_target] - shares * self.points[is_source]
        at_border = cosines(self.vectors[is_source], ways)[shares[:, 0] > 0]
        return float(at_border.mean()) if len(at_border) else None

    def coherence(self) -> float:
        return float(cosines(self.vectors, self.neighbors @ self.vectors).mean())
