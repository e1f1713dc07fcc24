"""Smoothed expression along one lineage, on a grid of times."""

from typing import NamedTuple

import numpy as np

from fatekit_spec import Array, Matrix

from .groups import GroupTotals, group_totals

GRID_SIZE = 100


class Profiles(NamedTuple):
    times: Array
    """The grid: increasing, from the first cell's time to the last's."""

    values: Array
    """Grid x genes."""

    totals: GroupTotals
    """Of the cells nearest to each point of the grid."""


def smooth_profiles(expression: Matrix, times: Array) -> Profiles:
    """Smooth every gene by local linear regression, leaving out cells whose time is NaN.

    The grid is spaced halfway between even in time and even in cells, so it resolves both a
    crowded stretch and a sparse one. The times must not all be equal.
    """
    timed = np.isfinite(times)
    distinct, rank, counts = np.unique(times[timed], return_inverse=True, return_counts=True)
    places = (_unit_range(distinct) + _unit_range(counts.cumsum() - counts / 2)) / 2
    codes = np.full(len(times), -1)
    codes[timed] = np.rint(places * (GRID_SIZE - 1))[rank]
    totals = group_totals(expression, codes, GRID_SIZE)
    grid, filled = np.linspace(0, 1, GRID_SIZE), totals.sizes > 0
    fitted = _local_linear(grid[filled], totals.sizes[filled]) @ totals.sums[filled]
    # A fit would swing far out where there are no cells, so a straight line crosses the gaps.
    values = interpolated(grid, grid[filled], fitted)
    return Profiles(np.interp(grid, places, distinct), values, totals)


def interpolated(times: Array, known_times: Array, rows: Array) -> Array:
    """Interpolate every column of `rows`, as `numpy.interp` does one."""
    weights = [np.interp(times, known_times, unit) for unit in np.eye(len(known_times))]
    return np.asarray(np.transpose(weights) @ rows)


def _unit_range(increasing: Array) -> Array:
    return np.asarray((increasing - increasing[0]) / (increasing[-1] - increasing[0]))


def _local_linear(places: Array, sizes: Array) -> Array:
    """Return the matrix that turns sums within bins into fitted values."""
    offsets = places[None, :] - places[:, None]
    width = 0.25 * sizes.sum() ** -0.2  # It shrinks at the optimal rate for this estimator.
    kernel = np.exp(-0.5 * (offsets / width) ** 2)
    mass, first, second = ((kernel * offsets**power) @ sizes[:, None] for power in range(3))
    second += 1e-9 * mass  # A bin with no other in reach gets its own mean.
    return np.asarray(kernel * (second - first * offsets) / (mass * second - first**2))
