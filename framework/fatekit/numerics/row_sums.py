"""Weighted sums over some rows of a matrix, in double precision and in one pass."""

import numpy as np

from fatekit_spec import Array, Matrix

from .compiled import in_parallel, jit

# Both in rows x columns of the matrix.
_WORTH_A_THREAD = 2**20
_WORTH_COMPILING = 2**22


def row_sums(
    matrix: Matrix, rows: Array, factors: Array, square_weights: Array
) -> tuple[Array, Array, Array]:
    """For y = `matrix[rows]`, return yᵀ `factors`, (y²)ᵀ `square_weights` and the count of y ≠ 0.

    `matrix` is dense or CSR.
    """
    height, width = matrix.shape
    if height * width <= _WORTH_COMPILING or matrix.dtype == np.float16:  # which numba lacks
        block = matrix[rows].astype(np.float64)
        y = block if isinstance(block, np.ndarray) else block.toarray()
        with np.errstate(invalid="ignore", over="ignore"):  # a bad value spoils only its column
            return y.T @ factors, square_weights @ y**2, np.count_nonzero(y, axis=0)

    def share(start: int, stop: int) -> Array:
        own = (
            rows[start:stop],
            np.ascontiguousarray(factors[start:stop]),
            square_weights[start:stop],
        )
        # Each loop gets the layout in which it writes consecutively.
        if isinstance(matrix, np.ndarray):
            total = np.zeros((factors.shape[1] + 2, width))
            _add_dense_rows(matrix, *own, total)
            return total.T
        total = np.zeros((width, factors.shape[1] + 2))
        columns = matrix.indices.view(f"u{matrix.indices.itemsize}")  # spares tests for negatives
        _add_sparse_rows(matrix.indptr, columns, matrix.data, *own, total)
        return total

    with np.errstate(invalid="ignore"):
        total = np.sum(in_parallel(share, len(rows), grain=_WORTH_A_THREAD // width + 1), axis=0)
    return total[:, :-2], total[:, -2], total[:, -1]


@jit
def _add_sparse_rows(
    starts: Array,
    columns: Array,
    values: Array,
    rows: Array,
    factors: Array,
    weights: Array,
    total: Array,
) -> None:
    count = factors.shape[1]
    for i in range(len(rows)):
        entries = slice(starts[rows[i]], starts[rows[i] + 1])
        own_columns, own_values = columns[entries], values[entries]
        for entry in range(len(own_values)):
            x, y = own_columns[entry], own_values[entry]
            for column in range(count):
                total[x, column] += factors[i, column] * y
            total[x, count] += weights[i] * y * y
            total[x, count + 1] += y != 0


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
