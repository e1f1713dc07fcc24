"""Dynamic time warping with squared Euclidean costs, in memory linear in the lengths.

The distances are those of `tslearn.metrics.dtw`.
"""

import numpy as np
import pandas as pd

from fatekit_spec import Array, DataError

from .compiled import in_parallel, jit

BLOCK_ENTRIES = 2**21
"""The most costs that are held at once."""

LANES = 32
"""The genes that are warped side by side, in vector registers."""

MAX_CELL_PAIRS = 50_000**2


def require_few_pairs(first: pd.Series, second: pd.Series) -> None:
    """Refuse to warp cell by cell where that would take too long. NaN times do not count."""
    if int(first.count()) * int(second.count()) > MAX_CELL_PAIRS:
        raise DataError(
            f"Warping {first.count():,} by {second.count():,} cells takes too long; the limit is "
            "50,000 by 50,000. Use 'profiles' in place of 'cells'."
        )


def cells_in_order(times: pd.Series) -> Array:
    """Return the positions of the cells that have a time, earliest first; ties go by name."""
    return np.lexsort((times.index.to_numpy(str), times.to_numpy()))[: times.count()]


def warping_path(first: Array, second: Array) -> Array:
    """Return the cheapest monotone matching of two sequences of rows, as steps x 2 positions."""
    if len(first) * len(second) <= BLOCK_ENTRIES or len(first) == 1:
        return _trace_back(_accumulated(first, second, _origin(second)))
    # Hirschberg's method: find where the path crosses the middle, then solve the two halves.
    middle = len(first) // 2
    before = _last_row(first[:middle], second)
    after = _last_row(first[middle:][::-1], second[::-1])[::-1]
    straight, diagonal = before + after, before + np.append(after[1:], np.inf)
    left = int(np.minimum(straight, diagonal).argmin())
    right = left + int(diagonal[left] <= straight[left])
    head = warping_path(first[:middle], second[: left + 1])
    tail = warping_path(first[middle:], second[right:])
    return np.vstack([head, tail + np.array([middle, right])])


def column_distances(first: Array, second: Array) -> Array:
    """Warp each column of `first` to the same column of `second`, and return the distances."""
    n_columns = first.shape[1]
    blocks = [_in_lanes(values) for values in (first, second)]
    squares = np.empty((len(blocks[0]), LANES))
    in_parallel(_warp_lanes, len(squares), *blocks, squares, grain=1)
    return np.sqrt(squares.ravel()[:n_columns])


def _origin(second: Array) -> Array:
    """The row above the first. Rows carry one more entry on the left, for the border."""
    return np.append(0, np.full(len(second), np.inf))


def _accumulated(first: Array, second: Array, above: Array) -> Array:
    table = np.full((len(first) + 1, len(second) + 1), np.inf)
    table[0] = above
    lengths = [np.einsum("ij,ij->i", rows, rows) for rows in (first, second)]
    table[1:, 1:] = np.add.outer(*lengths) - 2 * first @ second.T
    _accumulate(table)
    return table


def _last_row(first: Array, second: Array) -> Array:
    second = np.ascontiguousarray(second)
    row, height = _origin(second), max(1, BLOCK_ENTRIES // len(second))
    for start in range(0, len(first), height):
        row = _accumulated(first[start : start + height], second, row)[-1]
    return row[1:]


@jit
def _accumulate(table: Array) -> None:
    for i in range(1, table.shape[0]):
        for j in range(1, table.shape[1]):
            table[i, j] += min(table[i - 1, j - 1], table[i - 1, j], table[i, j - 1])


def _trace_back(table: Array) -> Array:
    i, j = table.shape[0] - 1, table.shape[1] - 1
    steps = []
    while i:
        steps.append((i - 1, j - 1))
        i, j = min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=table.__getitem__)
    return np.array(steps[::-1])


def _in_lanes(values: Array) -> Array:
    """Rearrange times x columns as blocks x times x LANES, padded with zeros."""
    padded = np.pad(values.astype(np.float64), [(0, 0), (0, -values.shape[1] % LANES)])
    return np.ascontiguousarray(padded.reshape(len(values), -1, LANES).transpose(1, 0, 2))


@jit
def _warp_lanes(start: int, stop: int, firsts: Array, seconds: Array, squares: Array) -> None:
    for block in range(start, stop):
        first, second = firsts[block], seconds[block]
        row = np.full((len(second), LANES), np.inf)
        left, diagonal = np.empty(LANES), np.empty(LANES)
        for i in range(len(first)):
            for lane in range(LANES):
                left[lane], diagonal[lane] = np.inf, np.inf if i else 0.0
            for j in range(len(second)):
                for lane in range(LANES):
                    up, beside, corner = row[j, lane], left[lane], diagonal[lane]
                    best = up if up < corner else corner
                    best = beside if beside < best else best
                    row[j, lane] = left[lane] = best + (first[i, lane] - second[j, lane]) ** 2
                    diagonal[lane] = up
        for lane in range(LANES):
            squares[block, lane] = left[lane]
