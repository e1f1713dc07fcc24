"""Principal components of a dense or sparse matrix, which is never made dense as a whole."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from fatekit_spec import Array, Matrix

from .compiled import quiet_blas
from .expression import by_rows, dense_columns

_WIDEST_COVARIANCE = 4000
_BLOCK_ENTRIES = 2**23
# Double precision keeps rounding, and so the order of the cells, out of the neighbour graph.
# Beyond this many cells it is not worth twice the time.
_MOST_CELLS_IN_DOUBLE = 20_000


def principal_components(matrix: Matrix, count: int, columns: Array | None = None) -> Array:
    """Return the rows' scores on the leading `count` components, or on as many as there are.

    `columns` are the numbers of the columns to use. They are centred, not scaled. Each
    component's largest loading is positive.
    """
    matrix = by_rows(matrix)
    columns = np.arange(matrix.shape[1]) if columns is None else columns
    count = max(1, min(count, len(columns), matrix.shape[0] - 1))
    precision = np.float64 if matrix.shape[0] <= _MOST_CELLS_IN_DOUBLE else np.float32
    mean = np.asarray(matrix.T @ np.ones(matrix.shape[0], precision))[columns] / matrix.shape[0]

    def centred_blocks() -> Iterator[Array]:
        height = max(1, _BLOCK_ENTRIES // len(columns))
        for first in range(0, matrix.shape[0], height):
            block = dense_columns(matrix, columns, slice(first, first + height))
            block = block.astype(precision, copy=False)
            block -= mean
            yield block

    if len(columns) <= max(_WIDEST_COVARIANCE, count):
        scatter = np.zeros((len(columns), len(columns)))
        for block in centred_blocks():
            scatter += block.T @ block
        leading = (len(columns) - count, len(columns) - 1)
        with quiet_blas():
            axes = scipy.linalg.eigh(scatter, subset_by_index=leading)[1]
    else:
        axes = _axes_by_lanczos(matrix[:, columns].astype(np.float64), mean, count)
    axes = axes[:, ::-1]
    axes = (axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])).astype(precision)
    return np.vstack([block @ axes for block in centred_blocks()], dtype=np.float32)


def _axes_by_lanczos(matrix: Matrix, mean: Array, count: int) -> Array:
    """Return the leading axes, smallest first, without forming the covariance."""

    def scatter_times(vector: Array) -> Array:
        product: Array = matrix.T @ (matrix @ vector - mean @ vector)
        return product

    scatter = LinearOperator((len(mean), len(mean)), scatter_times, dtype=np.float64)
    axes: Array = eigsh(scatter, count, v0=np.cos(np.arange(len(mean))), tol=1e-8)[1]
    return axes
