"""Ways to see where a chain leads: random walks, and arrows on an embedding."""

from collections.abc import Iterable

import numpy as np
import numpy.typing as npt
import pandas as pd

from fatekit_spec import Array, Chain, DataError, OptionError, Sparse, sample_of


def random_walks(
    chain: Chain,
    starts: Iterable[str] | None = None,
    *,
    stops: Iterable[str] = (),
    n_walks: int = 100,
    n_steps: int = 500,
    rng: np.random.Generator | int | None = 0,
) -> Array:
    """Return the positions of the cells that walks visit: walks x (1 + `n_steps`).

    Each walk begins at a random one of the cells named in `starts` (by default, any cell). A walk
    that reaches a cell named in `stops` stays there.
    """
    if n_walks < 1 or n_steps < 0:
        raise OptionError("n_walks must be at least 1, and n_steps at least 0.")
    random = np.random.default_rng(rng)
    origins = np.flatnonzero(_is_named(chain.cells if starts is None else starts, chain.cells))
    if not len(origins):
        raise DataError("There is no cell to start from: starts is empty.")
    is_stop = _is_named(stops, chain.cells)

    # Every row sums to 1, so row i covers (i, i + 1] of the running sum over all entries.
    matrix = chain.matrix
    running_sum = np.concatenate([[0], matrix.data.cumsum()])
    walks = np.empty((n_walks, 1 + n_steps), np.intp)
    walks[:, 0] = here = random.choice(origins, n_walks)
    for step in range(1, 1 + n_steps):
        first, last = matrix.indptr[here], matrix.indptr[here + 1]
        draws = running_sum[first] + random.random(n_walks)
        entries = np.minimum(running_sum.searchsorted(draws, side="right"), last) - 1
        walks[:, step] = here = np.where(is_stop[here], here, matrix.indices[entries])
    return walks


def project(chain: Chain, embedding: npt.ArrayLike, graph: Sparse | None = None) -> Array:
    """Return an arrow for each cell, in the dimensions of `embedding`.

    The arrow is the chain's mean direction from the cell, less that of a walk which takes every
    edge of `graph` equally often; so it shows the dynamics and not the shape of the point cloud.
    By default the graph joins cells between which the chain can move, in either direction.
    Arrows are at most 2 long. Cells with NaN coordinates are ignored, and get NaN.
    """
    if isinstance(embedding, str):
        raise DataError(f"Pass the coordinates themselves, such as adata.obsm[{embedding!r}].")
    if graph is not None and graph.shape != chain.matrix.shape:
        raise DataError(f"The graph has {graph.shape[0]} cells, and the chain {len(chain.cells)}.")
    points = np.asarray(embedding, dtype=float)
    if points.ndim != 2 or len(points) != len(chain.cells):
        raise DataError(
            f"The embedding has shape {points.shape}, but needs one row for each of the chain's "
            f"{len(chain.cells)} cells."
        )
    edges = Sparse((chain.matrix + chain.matrix.T if graph is None else graph) > 0)
    arrows = _mean_direction(chain.matrix, points) - _mean_direction(edges, points)
    return np.where(np.isnan(points).any(axis=1, keepdims=True), np.nan, arrows)


def _mean_direction(weights: Sparse, points: Array) -> Array:
    starts = np.repeat(np.arange(len(points)), np.diff(weights.indptr))
    steps = np.array([axis[weights.indices] - axis[starts] for axis in points.T])
    lengths = np.linalg.norm(steps, axis=0)
    shares = np.where(np.isnan(lengths), 0, weights.data)
    directions = np.divide(steps, lengths, out=np.zeros_like(steps), where=lengths > 0)
    sums = np.column_stack([np.bincount(starts, shares * axis, len(points)) for axis in directions])
    totals = np.bincount(starts, shares, len(points))
    means: Array = sums / np.where(totals > 0, totals, 1)[:, None]
    return means


def _is_named(names: Iterable[str], cells: pd.Index) -> Array:
    wanted = pd.Index([names] if isinstance(names, str) else list(names))
    if len(strangers := wanted[~wanted.isin(cells)]):
        raise DataError(f"The chain has no cells named {sample_of(strangers)}.")
    return cells.isin(wanted)
