"""Tell what an expression matrix holds, normalise it, and read parts of it densely."""

from typing import Literal, TypeAlias

import numpy as np
import scipy.sparse

from fatekit_spec import Array, Matrix

from .compiled import in_parallel, jit

Scale: TypeAlias = Literal["counts", "normalized", "log", "scaled"]

_LARGEST_LOG = 20.0  # log2 of a million, the largest total that cells are scaled to
_SAMPLED_CELLS = 100


def stored_values(matrix: Matrix) -> Array:
    """Return the entries of a dense matrix, or the stored ones of a sparse one, without a copy."""
    return np.asarray(matrix.data if scipy.sparse.issparse(matrix) else matrix)


def by_rows(matrix: Matrix) -> Matrix:
    """Return `matrix` in single precision, as CSR or a dense array; copy only if it is not."""
    if scipy.sparse.issparse(matrix):
        return scipy.sparse.csr_matrix(matrix).astype(np.float32, copy=False)
    return np.asarray(matrix, dtype=np.float32)


def expression_scale(matrix: Matrix) -> Scale:
    """Tell how far a cells x genes matrix has been processed, from a sample of its cells.

    "normalized" is corrected for depth but not logged; "scaled" is anything with negative values.
    """
    sample = matrix[:: max(1, matrix.shape[0] // _SAMPLED_CELLS)]
    cells = scipy.sparse.csr_matrix(sample, dtype=np.float64, copy=True)
    cells.eliminate_zeros()
    cells = cells[np.diff(cells.indptr) > 0]
    if (cells.data < 0).any():
        return "scaled"
    if _is_whole(cells.data).all():
        return "counts"
    totals = cell_totals(cells)
    if np.ptp(totals) < 1e-3 * totals.mean() or _are_rescaled_counts(cells):
        return "normalized"
    if stored_values(matrix).max() <= _LARGEST_LOG:
        return "log"
    # Estimated counts are fractional, but only abundances that were never sampled lack zeros.
    return "counts" if cells.nnz < np.prod(cells.shape) else "normalized"


def _is_whole(values: Array) -> Array:
    whole: Array = np.abs(values - np.rint(values)) < 1e-3
    return whole


def _are_rescaled_counts(cells: scipy.sparse.csr_matrix) -> bool:
    """Whether each cell's values are multiples of its smallest, which was a count of one."""
    smallest = np.minimum.reduceat(cells.data, cells.indptr[:-1])
    multiples = cells.data / np.repeat(smallest, np.diff(cells.indptr))
    multiples = multiples[multiples > 1.001]
    return bool(multiples.size and _is_whole(multiples).mean() > 0.8)


def cell_totals(matrix: Matrix) -> Array:
    """Return the sum of each row."""
    return np.asarray(matrix.sum(axis=1), dtype=np.float64).ravel()


def depth_factors(counts: Matrix) -> Array:
    """Return the factors that bring each cell's total to the median. Empty cells get 1."""
    totals = cell_totals(counts)
    factors = np.ones(len(totals), np.float32)
    if (filled := totals > 0).any():
        factors[filled] = np.median(totals[filled]) / totals[filled]
    return factors


def log_normalize(matrix: Matrix, factors: Array) -> Matrix:
    """Return log(1 + factor x value), with one factor a cell, as a new `by_rows` matrix."""
    logged = by_rows(matrix).copy()
    values = stored_values(logged)
    if isinstance(logged, np.ndarray):
        values *= factors[:, None]
    else:
        values *= np.repeat(factors, np.diff(logged.indptr))
    np.log1p(values, out=values)
    return logged


def dense_columns(matrix: Matrix, columns: Array, rows: slice = slice(None)) -> Array:
    """Return a dense copy of distinct `columns`, over a run of `rows`, of a `by_rows` matrix."""
    if isinstance(matrix, np.ndarray):
        return matrix[rows].take(columns, axis=1)
    first, last, _ = rows.indices(matrix.shape[0])
    place = np.full(matrix.shape[1], -1, np.int32)
    place[columns] = np.arange(len(columns))
    block = np.zeros((last - first, len(columns)), np.float32)
    starts = matrix.indptr[first:]
    in_parallel(_scatter, len(block), starts, matrix.indices, matrix.data, place, block)
    return block


@jit
def _scatter(
    start: int, stop: int, starts: Array, genes: Array, values: Array, place: Array, block: Array
) -> None:
    for cell in range(start, stop):
        for entry in range(starts[cell], starts[cell + 1]):
            column = place[genes[entry]]
            if column >= 0:
                block[cell, column] += values[entry]
