"""Weighted regression of all genes on one design, from sums taken in one pass over the cells.

The weights say how far a cell belongs to a population, not how precisely it was measured. So the
variance of a weighted sum is estimated apart, from the residuals within bins of similar cells.
"""

from typing import NamedTuple

import numpy as np

from fatekit_spec import Array, Matrix

from .groups import per_unit
from .row_sums import row_sums

FEWEST_DETECTIONS = 5

_CONSTANT = 1e-13  # variance, as a share of the mean square, that is only rounding


class Design(NamedTuple):
    """The cells of a regression. Each field has one entry, or one row, for each of them."""

    cells: Array
    """Their rows in the expression matrix."""

    columns: Array
    weights: Array

    bins: Array
    """Numbers from 0. Cells of one bin are taken to be equally noisy."""

    def members(self) -> list[Array]:
        """Return the positions of the cells of each bin."""
        return [np.flatnonzero(self.bins == number) for number in range(self.bins.max() + 1)]

    def totals(self, values: Array) -> Array:
        """Sum one value a cell within each bin."""
        return np.bincount(self.bins, values)

    def grams(self, weights: Array) -> Array:
        """Return Σ weight x xᵀ within each bin, for the rows x of `columns`."""
        roots = self.columns * np.sqrt(weights)[:, None]
        return np.array([block.T @ block for block in (roots[own] for own in self.members())])

    def residual_room(self, inverse: Array, grams: Array, noise_weights: Array) -> Array:
        """Return each bin's expected Σ v residual², where the noise has variance one.

        The fit is `inverse` @ Σ w y x, and `grams` are those of the noise weights v.
        """
        leverage = self.weights * np.einsum("ij,ij->i", self.columns @ inverse, self.columns)
        scaled = self.columns * self.weights[:, None]
        absorbed = (grams * (inverse @ (scaled.T @ scaled) @ inverse)).sum(axis=(1, 2))
        room: Array = self.totals(noise_weights * (1 - 2 * leverage)) + absorbed
        return room

    def effective_cells(self, room: Array, noise_weights: Array) -> Array:
        """Return how many equally weighted cells each bin's residuals are worth."""
        return per_unit(room**2, self.totals(noise_weights**2))


class Sums(NamedTuple):
    """Sums within bins, with genes on the first axis and bins on the second.

    y is expression, x a row of the design, w the cell's weight and v its noise weight.
    """

    cross: Array
    """Σ w y x"""

    noise_cross: Array
    """Σ v y x"""

    noise_squares: Array
    """Σ v y²"""

    detected: Array
    """The number of cells with y ≠ 0."""

    def of(self, genes: Array) -> "Sums":
        return Sums(*(part[genes] for part in self))

    def residual_squares(self, coefficients: Array, noise_grams: Array) -> Array:
        """Return Σ v (y - xᵀβ)², for genes x columns of β and `Design.grams` of v."""
        fitted = outer_products(coefficients) @ noise_grams.reshape(len(noise_grams), -1).T
        mixed = np.einsum("gbj,gj->gb", self.noise_cross, coefficients)
        squares: Array = np.maximum(self.noise_squares - 2 * mixed + fitted, 0)
        return squares


def outer_products(rows: Array) -> Array:
    """Return each row's outer product with itself, flattened."""
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), rows.shape[1] ** 2)


def weighted_sums(expression: Matrix, design: Design, noise_weights: Array) -> Sums:
    """Take the sums over a dense or CSR matrix of cells x genes, without copying it whole."""
    members, n_genes = design.members(), expression.shape[1]
    cross, noise_cross = np.zeros((2, n_genes, len(members), design.columns.shape[1]))
    noise_squares, detected = np.zeros((2, n_genes, len(members)))
    weightings = [design.weights]
    if noise_weights is not design.weights:
        weightings.append(noise_weights)
    for number, own in enumerate(members):
        columns = design.columns[own]
        used = np.flatnonzero(columns.any(axis=0))  # of any number of splines, only four
        factors = np.hstack([columns[:, used] * weights[own, None] for weights in weightings])
        products, noise_squares[:, number], detected[:, number] = row_sums(
            expression, design.cells[own], factors, noise_weights[own]
        )
        cross[:, number, used] = products[:, : len(used)]
        noise_cross[:, number, used] = products[:, products.shape[1] - len(used) :]
    return Sums(cross, noise_cross, noise_squares, detected)


def screen(sums: Sums, noise_weights: Array) -> Array:
    """Return "ok" for each gene that can be fitted, or "invalid", "constant" or "sparse".

    The columns of the design must sum to one.
    """
    squares = sums.noise_squares.sum(axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        spread = squares - sums.noise_cross.sum(axis=(1, 2)) ** 2 / noise_weights.sum()
    faults = {
        "invalid": ~np.isfinite(spread),
        "constant": spread <= _CONSTANT * squares,
        "sparse": sums.detected.sum(axis=1) < FEWEST_DETECTIONS,
    }
    return np.select(list(faults.values()), list(faults), "ok")


def binned_variance(squares: Array, room: Array, trust: Array) -> Array:
    """Return genes x bins variances, from residual sums of `squares` with mean `room` x variance.

    Each bin's estimate gets the share `trust`; the gene's pooled estimate gets the rest.
    """
    pooled = squares.sum(axis=1, keepdims=True) / room.sum()
    variance: Array = trust * per_unit(squares, room) + (1 - trust) * pooled
    return variance
