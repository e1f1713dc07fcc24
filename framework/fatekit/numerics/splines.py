"""Cubic B-splines, with the difference penalty of Eilers and Marx."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from fatekit_spec import Array

DEGREE = 3

_DENSITY_BINS = 40
_EVEN_SHARE = 0.15  # of the knots, so that they rise strictly across a stretch without cells
_LANDMARKS = 201
_GAP = 0.1  # of the span


class Basis(NamedTuple):
    """Splines that sum to one between the first and the last of the rising `knots`."""

    knots: Array

    @classmethod
    def even(cls, start: float, stop: float, size: int) -> Self:
        """Return `size` splines on evenly spaced knots."""
        return cls(np.linspace(start, stop, size - DEGREE + 1))

    def following(self, time: Array, weights: Array) -> Self:
        """Move the knots to where the cells are, with the square root of their density.

        Pseudotime often comes in clumps. A spline that no cell holds down would swing far out
        between them, to follow the slope within one.
        """
        mass, edges = np.histogram(time, _DENSITY_BINS, tuple(self.knots[[0, -1]]), weights=weights)
        density = np.sqrt(mass)
        shares = (1 - _EVEN_SHARE) * density / density.sum() + _EVEN_SHARE / _DENSITY_BINS
        levels = np.linspace(0, 1, len(self.knots))
        return self._replace(knots=np.interp(levels, np.r_[0, shares.cumsum()], edges))

    @property
    def size(self) -> int:
        return len(self.knots) + DEGREE - 1

    @property
    def penalty(self) -> Array:
        """The quadratic form that sums the squared second differences of the coefficients."""
        differences = np.diff(np.eye(self.size), n=2, axis=0)
        return differences.T @ differences

    def intervals(self, time: Array) -> Array:
        """Return the number of the knot interval that each time lies in."""
        return np.searchsorted(self.knots[1:-1], time, side="right")

    def design(self, time: Array) -> Array:
        """Return times x splines, by de Boor's recursion. SciPy's takes long to import."""
        steps, spacing = np.arange(1, DEGREE + 1), np.diff(self.knots)
        before, after = self.knots[0] - spacing[0] * steps, self.knots[-1] + spacing[-1] * steps
        knots, first = np.r_[before[::-1], self.knots, after], self.intervals(time)
        since = [time - knots[first + DEGREE - step] for step in range(DEGREE)]
        until = [knots[first + DEGREE + step] - time for step in steps]
        values = np.zeros((DEGREE + 1, len(time)))
        values[0] = 1
        for degree in steps:
            for spline in reversed(range(degree)):
                left, right = since[degree - 1 - spline], until[spline]
                share = values[spline] / (left + right)
                values[spline + 1] += left * share
                values[spline] = right * share
        design = np.zeros((len(time), self.size))
        np.put_along_axis(design, first[:, None] + np.arange(DEGREE + 1), values.T, axis=1)
        return design

    def bridged(self, grid: Array, time: Array, weights: Array) -> Array:
        """Return the `design` on `grid`, but straight across the gaps between the cells.

        A gap is a tenth of the span or more that holds at most a two-hundredth of the weight.
        """
        shares = np.linspace(0, 1, _LANDMARKS)
        landmarks = np.unique(np.quantile(time, shares, method="inverted_cdf", weights=weights))
        design = self.design(grid)
        for ends in pairwise(landmarks):
            if ends[1] - ends[0] >= _GAP * np.ptp(self.knots):
                within = (grid > ends[0]) & (grid < ends[1])
                along = np.interp(grid[within], ends, [0, 1])
                design[within] = np.c_[1 - along, along] @ self.design(np.array(ends))
        return design
