"""Weighted regression of all genes on one design, from sums taken in one pass over the cells.

The weights say how far a cell belongs to a population, not how precisely it was measured. So the
variance of a weighted sum is estimated apart, from the residuals within bins of similar cells.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse
from threadpoolctl import ThreadpoolController

from fatekit_spec import Array, Matrix

from .compiled import in_parallel
from .groups import per_unit

FEWEST_DETECTIONS = 5

_CONSTANT = 1e-13  # variance, as a share of the mean square, that is only rounding
_DENSE_CHUNK, _SPARSE_CHUNK = 2**16, 2**18  # entries, so that a chunk stays in the cache
_WORTH_A_THREAD = 2**20  # entries

_BLAS = ThreadpoolController()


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

    def of(self, genes: Array) -> Self:
        return self._make(part[genes] for part in self)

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
    grain = _cells_holding(_WORTH_A_THREAD, expression)
    with _BLAS.limit(limits=1):
        for number, own in enumerate(members):
            columns, noise = design.columns[own], noise_weights[own]
            used = np.flatnonzero(columns.any(axis=0))  # of any number of splines, only four
            columns = columns[:, used]
            factors = np.hstack([columns * design.weights[own, None], columns * noise[:, None]])
            arguments = expression, design.cells[own], factors, noise
            total = np.sum(in_parallel(_sum_cells, len(own), *arguments, grain=grain), axis=0).T
            cross[:, number, used], noise_cross[:, number, used] = np.hsplit(total[:, :-2], 2)
            noise_squares[:, number], detected[:, number] = total[:, -2:].T
    return Sums(cross, noise_cross, noise_squares, detected)


def _cells_holding(entries: int, expression: Matrix) -> int:
    return int(entries * expression.shape[0] // max(expression.size, 1)) + 1


def _sum_cells(
    start: int, stop: int, expression: Matrix, cells: Array, factors: Array, noise: Array
) -> Array:
    """Return a row for Σ y times each factor, then Σ noise y², then the detections."""
    is_sparse = scipy.sparse.issparse(expression)
    step = _cells_holding(_SPARSE_CHUNK if is_sparse else _DENSE_CHUNK, expression)
    total = np.zeros((factors.shape[1] + 2, expression.shape[1]))
    for first in range(start, stop, step):
        chunk = slice(first, min(first + step, stop))
        block = expression[cells[chunk]]
        if is_sparse:
            values = block.data = block.data.astype(np.float64)
            total[-1] += np.bincount(block.indices, values != 0, block.shape[1])
        else:
            total[-1] += (block != 0).sum(axis=0, dtype=np.int32)
            values = block = block.astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):  # `screen` reports such genes
            total[:-2] += factors[chunk].T @ block
            values *= values
            total[-2] += noise[chunk] @ block
    return total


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
