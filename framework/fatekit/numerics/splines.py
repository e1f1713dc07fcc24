"""Cubic B-splines on evenly spaced knots, with the difference penalty of Eilers and Marx."""

from typing import NamedTuple

import numpy as np

from fatekit_spec import Array

ORDER = 4

# Row p holds the coefficient of u**p in each of the four splines that cover an interval.
_POLYNOMIALS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


class Basis(NamedTuple):
    """`size` splines that sum to one from `start` to `stop`. Times outside are clipped."""

    start: float
    stop: float
    size: int

    @property
    def n_intervals(self) -> int:
        return self.size - ORDER + 1

    @property
    def penalty(self) -> Array:
        """The quadratic form that sums the squared second differences of the coefficients."""
        differences = np.diff(np.eye(self.size), n=2, axis=0)
        return differences.T @ differences

    def intervals(self, time: Array) -> Array:
        """Return the number of the knot interval that each time lies in."""
        intervals: Array = np.minimum(self._in_knots(time).astype(np.intp), self.n_intervals - 1)
        return intervals

    def design(self, time: Array) -> Array:
        """Return times x splines."""
        first = self.intervals(time)
        powers = np.vander(self._in_knots(time) - first, ORDER, increasing=True)
        design = np.zeros((len(time), self.size))
        np.put_along_axis(design, first[:, None] + np.arange(ORDER), powers @ _POLYNOMIALS, axis=1)
        return design

    def _in_knots(self, time: Array) -> Array:
        position: Array = np.clip((time - self.start) / (self.stop - self.start), 0, 1)
        return position * self.n_intervals
