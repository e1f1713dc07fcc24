"""Correlate every gene with a few signals, and control the false discovery rate."""

import numpy as np
import scipy.sparse

from fatekit_spec import Array, Matrix

from .compiled import in_parallel, jit

# A variance this far below the mean square is rounding error.
_CONSTANT = 1e-11
_DENSE_CHUNK = 2**20


def correlate(expression: Matrix, signals: Array, cells: Array | None = None) -> Array:
    """Return Pearson's correlations, genes x signals, with NaN where either is constant.

    `expression` is cells x genes, dense or sparse, and `signals` is cells x signals. `cells`
    names the rows of `expression` that the signals belong to, repeats allowed; by default, all.
    """
    cells = np.arange(expression.shape[0]) if cells is None else np.asarray(cells, np.intp)
    # The column of ones makes the same pass sum each gene.
    weights = np.ones((len(cells), signals.shape[1] + 1))
    centred = np.subtract(signals, signals.mean(axis=0, dtype=float), out=weights[:, 1:])
    moments = _sparse_moments if scipy.sparse.issparse(expression) else _dense_moments
    products, squares = moments(expression, cells, weights)
    gene_norms = _centred_norms(squares - products[:, 0] ** 2 / len(cells), squares)
    signal_norms = _centred_norms(_sum_of_squares(centred), _sum_of_squares(signals))
    correlations: Array = products[:, 1:] / np.outer(gene_norms, signal_norms)
    return correlations.clip(-1, 1)


def benjamini_hochberg(pvalues: Array) -> Array:
    """Return the q-values of one family of tests. A NaN stays, and does not count as a test."""
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    scaled = pvalues[order] * len(order) / np.arange(1, len(order) + 1)
    qvalues = np.full(len(pvalues), np.nan)
    qvalues[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return qvalues


def _sum_of_squares(columns: Array) -> Array:
    squares: Array = np.einsum("ij,ij->j", columns, columns, dtype=float)
    return squares


def _centred_norms(centred_squares: Array, squares: Array) -> Array:
    return np.sqrt(np.where(centred_squares > _CONSTANT * squares, centred_squares, np.nan))


def _dense_moments(expression: Array, cells: Array, weights: Array) -> tuple[Array, Array]:
    genes = expression.shape[1]
    products, squares = np.zeros((genes, weights.shape[1])), np.zeros(genes)
    step = _DENSE_CHUNK // max(genes, 1) + 1
    for start in range(0, len(cells), step):
        chunk = np.asarray(expression[cells[start : start + step]], dtype=float)
        products += chunk.T @ weights[start : start + step]
        squares += _sum_of_squares(chunk)
    return products, squares


def _sparse_moments(expression: Matrix, cells: Array, weights: Array) -> tuple[Array, Array]:
    csr = scipy.sparse.csr_matrix(expression)
    shares = in_parallel(
        _sum_over_cells, len(cells), csr.indptr, csr.indices, csr.data, csr.shape[1], cells, weights
    )
    sums = np.sum(shares, axis=0)
    return sums[:, :-1], sums[:, -1]


@jit
def _sum_over_cells(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    data: Array,
    genes: int,
    cells: Array,
    weights: Array,
) -> Array:
    """Return each gene's products with the weights, then its sum of squares."""
    width = weights.shape[1]
    sums = np.zeros((genes, width + 1))
    for row in range(start, stop):
        for entry in range(indptr[cells[row]], indptr[cells[row] + 1]):
            gene, value = indices[entry], np.float64(data[entry])
            for column in range(width):
                sums[gene, column] += value * weights[row, column]
            sums[gene, width] += value * value
    return sums
