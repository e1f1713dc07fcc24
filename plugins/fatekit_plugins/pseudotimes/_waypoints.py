"""The arithmetic of Palantir's pseudotime."""

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from fatekit.numerics.compiled import thread_count
from fatekit.numerics.connectivities import neighbor_matrix
from fatekit.numerics.knn import nearest_neighbors
from fatekit_spec import Array, Sparse

from ._diffusion import DiffusionMap

SHORTEST_EDGE = 1e-12  # a sparse matrix cannot hold the zero between duplicate cells
SEARCHES_AT_ONCE = 32
REACH = 4
"""In bandwidths: farther than this, a waypoint has no say on a cell's time."""

MOST_ROUNDS = 25
SETTLED = 0.9999
"""The correlation between two rounds of refinement at which it stops."""


def adaptive_kernel(points: Array, count: int) -> Sparse:
    """Return similarities that decay on the scale of each cell's own neighbourhood."""
    neighbors, distances = nearest_neighbors(points, count)
    widths = distances[:, distances.shape[1] // 3 :][:, :1].astype(float)
    directed = neighbor_matrix(neighbors, np.exp(-distances / np.maximum(widths, SHORTEST_EDGE)))
    return directed + directed.T


def multiscale_space(diffusion: DiffusionMap, count: int | None) -> Array:
    """Return the leading components, each scaled to [0, 1]."""
    if count is None:
        widest_first = np.argsort(np.diff(diffusion.eigenvalues, prepend=1)) + 1
        count = next((int(size) for size in widest_first[:2] if size >= 3), 3)
    components = diffusion.components[:, : count - 1]
    space: Array = (components - components.min(axis=0)) / np.ptp(components, axis=0)
    return space


def path_graph(space: Array, count: int, bridges: Sparse) -> Sparse:
    """Return the lengths of the edges between neighbours, joined up by edges of `bridges`."""
    tree = KDTree(space)
    lengths, neighbors = tree.query(space, min(count + 1, len(space)), workers=thread_count())
    graph = neighbor_matrix(neighbors, lengths + SHORTEST_EDGE)
    piece = connected_components(graph, directed=False)[1]
    starts, ends = bridges.nonzero()
    crossing = piece[starts] != piece[ends]
    starts, ends = starts[crossing], ends[crossing]
    lengths = np.linalg.norm(space[starts] - space[ends], axis=1) + SHORTEST_EDGE
    return graph.maximum(graph.T) + Sparse((lengths, (starts, ends)), graph.shape)


def refined_times(graph: Sparse, space: Array, root: int, n_waypoints: int) -> Array:
    """Start from the distance to the root; then let nearby waypoints vote on each cell's time.

    A waypoint votes for its own time, plus or minus its distance to the cell.
    """
    waypoints = _spread_waypoints(space, root, n_waypoints)
    voters, cells, distances, weights = _votes(graph, waypoints)
    totals = np.bincount(cells, weights)
    times: Array = dijkstra(graph, indices=root)
    for _ in range(MOST_ROUNDS):
        origins = np.where(voters == root, 0, times[voters])
        is_before = (times[cells] < origins) & (voters != root)
        votes = origins + np.where(is_before, -distances, distances)
        previous, times = times, np.bincount(cells, weights * votes) / totals
        if np.corrcoef(previous, times)[0, 1] > SETTLED:
            break
    return times


def _spread_waypoints(space: Array, root: int, count: int) -> Array:
    """Along each component in turn, keep adding the cell farthest from those chosen."""
    chosen = [root]
    for values in np.ascontiguousarray(space.T):
        gaps = np.abs(values - values[root])
        for _ in range(count // space.shape[1]):
            chosen.append(int(gaps.argmax()))
            np.minimum(gaps, np.abs(values - values[chosen[-1]]), out=gaps)
    return np.array(list(dict.fromkeys(chosen)))


def _votes(graph: Sparse, waypoints: Array) -> tuple[Array, Array, Array, Array]:
    """Return the waypoint, the cell, the distance and the weight of every vote that counts."""
    n_cells = graph.shape[0]
    sample = waypoints[:: len(waypoints) // SEARCHES_AT_ONCE + 1]
    silverman_factor = 1.06 * (len(waypoints) * n_cells) ** -0.2
    bandwidth = silverman_factor * dijkstra(graph, indices=sample).std()

    # A cell that is out of every waypoint's reach follows the nearest.
    nearest, _, voters = dijkstra(graph, indices=waypoints, min_only=True, return_predecessors=True)
    remote = np.flatnonzero(nearest > REACH * bandwidth)
    found = [(voters[remote], remote, nearest[remote])]
    for first in range(0, len(waypoints), SEARCHES_AT_ONCE):
        some = waypoints[first : first + SEARCHES_AT_ONCE]
        distances = dijkstra(graph, indices=some, limit=REACH * bandwidth)
        rows, cells = np.nonzero(np.isfinite(distances))
        found.append((some[rows], cells, distances[rows, cells]))
    voters, cells, distances = map(np.concatenate, zip(*found, strict=True))
    weights = np.exp((nearest[cells] ** 2 - distances**2) / (2 * bandwidth**2))
    return voters, cells, distances, weights
