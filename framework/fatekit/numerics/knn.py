"""Euclidean nearest neighbours: exact for small inputs, and of measured recall for large ones."""

from typing import Any

import numpy as np

from fatekit_spec import Array

from .compiled import in_parallel, jit

EXACT_UP_TO = 15_000
"""The number of points up to which `nearest_neighbors` compares all pairs."""

_TILE = 256  # points that are compared with a query in one vectorised sweep
_TILES_SEARCHED = 16
_BRIDGES = 8
_PROBES = 500
_RECALL = 0.99  # on the probes; leaves room for their sampling error above 0.98


def nearest_in(reference: Array, queries: Array, count: int) -> tuple[Array, Array]:
    """Return each query's `count` nearest rows of `reference` and their distances, nearest first.

    The search is exact, and takes time in proportion to the product of the two lengths.
    """
    reference, queries = _single(reference), _single(queries)
    found, squares = _empty_lists(len(queries), min(count, len(reference)))
    tiles = _tiles(reference)
    every_tile = np.arange(len(tiles), dtype=np.int32)
    in_parallel(_scan, len(queries), queries, tiles, every_tile, found, squares, grain=32)
    return found, np.sqrt(squares)


def nearest_neighbors(points: Array, count: int) -> tuple[Array, Array]:
    """Return each point's `count` nearest other points and their distances, nearest first.

    With too few points, all the others are returned. Beyond `EXACT_UP_TO` points the search is
    approximate: it goes on until it has found over 99% of the true neighbours of a sample.
    """
    if len(points) <= EXACT_UP_TO:
        found, distances = nearest_in(points, points, count + 1)
    else:
        found, distances = _approximate(_single(points), count + 1)
    # Among duplicates, a point need not come first in its own list, or be in it at all.
    is_self = found == np.arange(len(points))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    return found[~is_self].reshape(len(points), -1), distances[~is_self].reshape(len(points), -1)


def _single(points: Array) -> Array:
    return np.require(points, np.float32, ["C", "W", "E"])


def _empty_lists(length: int, count: int) -> tuple[Array, Array]:
    return np.zeros((length, count), np.int32), np.full((length, count), np.inf, np.float32)


def _tiles(points: Array) -> Array:
    """Return tiles x dimensions x points. The last tile is filled up with points at infinity."""
    padded = np.pad(points, ((0, -len(points) % _TILE), (0, 0)), constant_values=np.inf)
    return padded.reshape(-1, _TILE, points.shape[1]).transpose(0, 2, 1).copy()


def _approximate(points: Array, count: int) -> tuple[Array, Array]:
    """Start from the neighbours in nearby tiles, then search the graph that they form."""
    order = _spatial_order(points, refinements=4)
    points = points[order]
    probes = np.linspace(0, len(points) - 1, _PROBES).astype(int)
    true_radius = nearest_in(points, points[probes], count)[1][:, -1:]
    width, reach = max(count, 30) * 4 // 3, _TILES_SEARCHED
    found = _search_nearby_tiles(points, max(count, 30), reach)
    # One tiling leaves islands that no search could leave. A second, cut otherwise, bridges them.
    second = _spatial_order(points, refinements=0)
    bridges = second[_search_nearby_tiles(points[second], _BRIDGES, reach // 2)][np.argsort(second)]
    found, missed = np.hstack([found, bridges]), 1.0
    while True:
        links = _links(found)
        found, squares = _empty_lists(len(points), width)
        in_parallel(_search_graph, len(points), points, *links, found, squares)
        missed_before = missed
        missed = float(np.mean(np.sqrt(squares[probes, :count]) > true_radius * (1 + 1e-5)))
        if missed <= 1 - _RECALL:
            break
        if missed > missed_before / 3:
            width += width // 2
        if missed > 0.9 * missed_before:
            # Stalled. The loop is sure to end, since the reach grows to take in every tile.
            reach *= 3
            found = np.hstack([found, _search_nearby_tiles(points, count, reach)])
    position = np.argsort(order)
    return order[found[position, :count]], np.sqrt(squares[position, :count])


def _spatial_order(points: Array, refinements: int) -> Array:
    """Halve the points again and again, so that each tile is compact.

    Each cut is across the direction of an outlier, which `refinements` turn to the main axis.
    """
    pending, tiles = [np.argsort(points[:, 0]).astype(np.int32)], []
    while pending:
        members = pending.pop()
        if len(members) <= _TILE:
            tiles.append(members)
            continue
        sample = points[members[:: max(1, len(members) // 1000)]]
        centred = sample - sample.mean(axis=0)
        axis = centred[np.square(centred).sum(axis=1).argmax()]
        for _ in range(refinements):
            axis = (centred @ axis) @ centred
            axis /= np.abs(axis).max() or 1
        members = members[np.argsort(np.einsum("ij,j->i", points[members], axis))]
        half = _TILE * -(-len(members) // (2 * _TILE))
        pending += [members[half:], members[:half]]
    return np.concatenate(tiles)


def _search_nearby_tiles(points: Array, count: int, reach: int) -> Array:
    """Return each point's nearest in the `reach` tiles whose centres are nearest its tile's."""
    tiles = _tiles(points)
    starts = np.arange(0, len(points), _TILE)
    centres = np.add.reduceat(points, starts) / np.diff(starts, append=len(points))[:, None]
    nearby = nearest_in(centres, centres, reach + count // _TILE)[0]
    found, squares = _empty_lists(len(points), count)

    def search(first_tile: int, last_tile: int) -> None:
        for tile in range(first_tile, last_tile):
            stop = min((tile + 1) * _TILE, len(points))
            _scan(tile * _TILE, stop, points, tiles, nearby[tile], found, squares)

    in_parallel(search, len(tiles), grain=1)
    return found


def _links(found: Array) -> tuple[Array, Array]:
    """Return each point's neighbours, then as many of the points whose neighbour it is."""
    links = np.hstack([found, np.empty_like(found)])
    lengths = np.full(len(found), found.shape[1], np.int32)
    _append_reverse_links(found, links, lengths)
    return links, lengths


@jit
def _append_reverse_links(found: Array, links: Array, lengths: Array) -> None:
    for rank in range(found.shape[1]):  # by rank, so that a hub keeps its closest admirers
        for point in range(len(found)):
            other = found[point, rank]
            if lengths[other] < links.shape[1]:
                links[other, lengths[other]] = point
                lengths[other] += 1


@jit
def _insert(found: Array, squares: Array, query: int, point: int, square: Any) -> int:
    """Put `point` into the query's sorted list in place of the farthest, and return its rank."""
    rank = found.shape[1] - 1
    while rank > 0 and squares[query, rank - 1] > square:
        found[query, rank], squares[query, rank] = found[query, rank - 1], squares[query, rank - 1]
        rank -= 1
    found[query, rank], squares[query, rank] = point, square
    return int(rank)


@jit
def _scan(
    start: int, stop: int, queries: Array, tiles: Array, chosen: Array, found: Array, squares: Array
) -> None:
    """Compare the queries with every point of the chosen tiles."""
    sums = np.empty(_TILE, np.float32)
    for tile in chosen:
        for query in range(start, stop):
            for slot in range(_TILE):
                sums[slot] = 0
            for dimension in range(queries.shape[1]):
                coordinate = queries[query, dimension]
                for slot in range(_TILE):
                    gap = tiles[tile, dimension, slot] - coordinate
                    sums[slot] += gap * gap
            farthest = squares[query, -1]
            for slot in range(_TILE):
                if sums[slot] < farthest:
                    _insert(found, squares, query, tile * _TILE + slot, sums[slot])
                    farthest = squares[query, -1]


@jit
def _search_graph(
    start: int, stop: int, points: Array, links: Array, lengths: Array, found: Array, squares: Array
) -> None:
    """From each point, follow the links of the nearest unexplored point until none is left."""
    width = found.shape[1]
    seen_by = np.full(len(points), -1, np.int32)
    explored_by = np.full(len(points), -1, np.int32)
    fresh = np.empty(links.shape[1] + 1, np.int32)
    for query in range(start, stop):
        found[query, 0], squares[query, 0], seen_by[query] = query, 0, query
        rank = 0
        while rank < width and squares[query, rank] < np.inf:
            via = found[query, rank]
            rank += 1
            if explored_by[via] == query:
                continue
            explored_by[via] = query
            n_fresh = 0
            for link in range(lengths[via]):  # no branch here: it could not be predicted
                fresh[n_fresh] = point = links[via, link]
                n_fresh += seen_by[point] != query
                seen_by[point] = query
            for point in fresh[:n_fresh]:
                square = np.float32(0)
                for dimension in range(points.shape[1]):
                    gap = points[point, dimension] - points[query, dimension]
                    square += gap * gap
                if square < squares[query, -1]:
                    rank = min(rank, _insert(found, squares, query, point, square))
