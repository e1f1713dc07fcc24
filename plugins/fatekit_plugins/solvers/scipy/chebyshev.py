"""Polynomials that damp the unwanted eigenvalues of a matrix."""

import attrs
import numpy as np

from fatekit.numerics.products import recur
from fatekit_spec import Array, Sparse

from ..accuracy import AIMED_RESIDUAL
from ..projection import Projection, Which

# Real spectra need the flattest ellipse; chains with drift or cycles need rounder ones.
_ROUNDNESS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
# Walks on neighbour graphs rarely have eigenvalues left of this.
_USUAL_LEFT = -0.3
_TOLERATED_INTRUDERS = 0.3
# The logarithm of how far one round may favour the first vector: it magnifies rounding errors.
_MOST_GAIN = 9.0
_FIRST_DEGREE, _LEAST_DEGREE, _MOST_DEGREE = 8, 4, 200


@attrs.frozen
class Ellipse:
    """The region that a Chebyshev polynomial keeps small, with vertices `left` and `right`.

    `roundness` is its height over its width: 0 for an interval, 1 for a disc.
    """

    left: float
    right: float
    roundness: float

    @property
    def _centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def _focus_squared(self) -> float:
        return (1 - self.roundness**2) * ((self.right - self.left) / 2) ** 2

    def growth(self, points: Array | float) -> Array:
        """Return the logarithm of the gain for each degree; it is 0 on the ellipse."""
        offsets = np.asarray(points, complex) - self._centre
        root = np.sqrt(offsets**2 - self._focus_squared)
        radius = np.maximum(abs(offsets + root), abs(offsets - root))
        on_ellipse = (1 + self.roundness) * (self.right - self.left) / 2
        growth: Array = np.log(np.maximum(radius / on_ellipse, 1e-16))
        return growth

    def damp(self, matrix: Sparse, block: Array, degree: int) -> Array:
        """Apply the polynomial, scaled to be 1 at 1, to a block, which is used up."""
        centre, focus_squared = self._centre, self._focus_squared
        ratio = 1 / (1 - centre)
        older, newer = block, recur(matrix, block, np.zeros_like(block), ratio, -centre * ratio)
        for _ in range(degree - 1):
            previous, ratio = ratio, 1 / (2 * (1 - centre) - focus_squared * ratio)
            factors = 2 * ratio, -2 * ratio * centre, -focus_squared * ratio * previous
            older, newer = newer, recur(matrix, newer, older, *factors)
        return newer


class Filter:
    """Fits the ellipse and the degree to the eigenvalues that the iteration has seen."""

    def __init__(self, matrix: Sparse, which: Which) -> None:
        self.matrix, self.which = matrix, which
        self.degree = _FIRST_DEGREE
        self._left, self._roundness = _USUAL_LEFT, 0.0

    def start(self, block: Array) -> Array:
        """Smooth a random block, before anything is known of the spectrum."""
        return Ellipse(-0.4, 0.4, 0.5).damp(self.matrix, block, _FIRST_DEGREE)

    def apply(self, found: Projection) -> Array:
        """Return the block of `found`, which is used up, with less of the unwanted in it."""
        ellipse = self._fit(found)
        steepest = ellipse.growth(np.append(found.whole.eigenvalues, 1)).max()
        missing = np.log(5 * found.residuals.max() / AIMED_RESIDUAL)
        enough = missing / max(float(ellipse.growth(found.last_rank)), 1e-9) + 1
        degree = min(_MOST_GAIN / steepest, 2 * self.degree, enough)
        self.degree = int(np.clip(degree, _LEAST_DEGREE, _MOST_DEGREE))
        return ellipse.damp(self.matrix, found.whole.vectors, self.degree)

    def _fit(self, found: Projection) -> Ellipse:
        """Return the flattest ellipse that keeps unwanted eigenvalues from crowding the block."""
        values, wanted = found.whole.eigenvalues, min(found.last_rank, 1)
        if values.real.min() < _USUAL_LEFT:
            self._left = -1
        # The margin keeps a gap open where one repeated eigenvalue fills the whole block.
        cut = min(found.ranks.min(), wanted - 2 / self.degree**2)
        cut = max(cut, self._left + 0.1 if self.which == "real" else 0.01)
        for roundness in _ROUNDNESS[_ROUNDNESS.index(self._roundness) :]:
            # A disc tells real parts apart only if it is centred well to the left.
            left = 2 * self._left if roundness == 1 else self._left
            ellipse = Ellipse(left if self.which == "real" else -cut, cut, roundness)
            intrudes = ellipse.growth(values[len(found.residuals) :]) > ellipse.growth(wanted)
            if intrudes.mean() < _TOLERATED_INTRUDERS:
                break
        self._roundness = roundness
        return ellipse
