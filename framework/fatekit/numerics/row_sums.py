"""Weighted sums over some rows of a matrix, in double precision and in one pass."""

import numpy as np

from fatekit_spec import Array, Matrix

from .compiled import in_parallel, jit

# All in entries of the matrix.
_CHUNK = 2**18
_WORTH_A_THREAD = 2**20
_WORTH_COMPILING = 2**22


def row_sums(
    matrix: Matrix, rows: Array, factors: Array, square_weights: Array
) -> tuple[Array, Array, Array]:
    """For y = `matrix[rows]`, return yᵀ `factors`, (y²)ᵀ `square_weights` and the count of y ≠ 0.

    `matrix` is dense or CSR.
    """
    is_large_and_dense = (
        isinstance(matrix, np.ndarray)
        and matrix.size > _WORTH_COMPILING
        and matrix.dtype != np.float16  # which numba lacks
    )
    add = _add_dense_rows if is_large_and_dense else _add_chunks

    def share(start: int, stop: int) -> Array:
        total, own = np.zeros((factors.shape[1] + 2, matrix.shape[1])), slice(start, stop)
        add(matrix, rows[own], np.ascontiguousarray(factors[own]), square_weights[own], total)
        return total

    grain = _rows_holding(_WORTH_A_THREAD, matrix)
    with np.errstate(invalid="ignore"):
        total = np.sum(in_parallel(share, len(rows), grain=grain), axis=0)
    return total[:-2].T, total[-2], total[-1]


def _rows_holding(entries: int, matrix: Matrix) -> int:
    return int(entries * matrix.shape[0] // max(matrix.size, 1)) + 1


def _add_chunks(matrix: Matrix, rows: Array, factors: Array, weights: Array, total: Array) -> None:
    step = _rows_holding(_CHUNK, matrix)
    for first in range(0, len(rows), step):
        chunk = slice(first, first + step)
        block = matrix[rows[chunk]]
        if isinstance(block, np.ndarray):
            values = block = block.astype(np.float64)
            total[-1] += np.count_nonzero(block, axis=0)
        else:
            values = block.data = block.data.astype(np.float64)
            total[-1] += np.bincount(block.indices, values != 0, block.shape[1])
        with np.errstate(invalid="ignore", over="ignore"):  # a bad value spoils only its column
            total[:-2] += factors[chunk].T @ block
            values *= values
            total[-2] += weights[chunk] @ block


@jit
def _add_dense_rows(
    matrix: Array, rows: Array, factors: Array, weights: Array, total: Array
) -> None:
    """Four rows at a time, since the cost is in reading and writing `total`."""
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        # Past the end, the last row stands in, and counts for nothing.
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        has_j, has_k, has_m = float(j - i), float(k - j), float(m - k)
        a, b, c, d = matrix[rows[i]], matrix[rows[j]], matrix[rows[k]], matrix[rows[m]]
        p, q, r, s = weights[i], has_j * weights[j], has_k * weights[k], has_m * weights[m]
        squares, counts = total[-2], total[-1]
        for x in range(len(a)):
            squares[x] += p * a[x] * a[x] + q * b[x] * b[x] + r * c[x] * c[x] + s * d[x] * d[x]
            counts[x] += (
                (a[x] != 0) + has_j * (b[x] != 0) + has_k * (c[x] != 0) + has_m * (d[x] != 0)
            )
        for column in range(factors.shape[1]):
            f, out = factors[:, column], total[column]
            p, q, r, s = f[i], has_j * f[j], has_k * f[k], has_m * f[m]
            for x in range(len(a)):
                out[x] += p * a[x] + q * b[x] + r * c[x] + s * d[x]
