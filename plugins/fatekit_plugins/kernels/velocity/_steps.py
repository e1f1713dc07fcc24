"""Sums over the steps `table[neighbor] - table[cell]`, in single precision.

These loops wait on memory. Reading four neighbours at a time makes them up to twice as fast.
"""

import numpy as np

from fatekit.numerics.compiled import jit
from fatekit_spec import Array


@jit
def _four_rows(
    table: Array, cell: int, neighbors: Array, first: int
) -> tuple[Array, Array, Array, Array]:
    """Past the last neighbour comes the cell's own row, whose step is 0."""
    left = len(neighbors) - first
    return (
        table[neighbors[first]],
        table[neighbors[first + 1] if left > 1 else cell],
        table[neighbors[first + 2] if left > 2 else cell],
        table[neighbors[first + 3] if left > 3 else cell],
    )


@jit
def sums_over_genes(
    table: Array, cell: int, neighbors: Array, u: Array, w: Array
) -> tuple[Array, Array]:
    """Return Σ u s and Σ w s², for each step s."""
    own, count = table[cell], len(neighbors)
    linear, square = np.empty(count + 3, np.float32), np.empty(count + 3, np.float32)
    for k in range(0, count, 4):
        row_a, row_b, row_c, row_d = _four_rows(table, cell, neighbors, k)
        ua = ub = uc = ud = wa = wb = wc = wd = np.float32(0)
        for g in range(len(own)):
            a, b, c, d = row_a[g] - own[g], row_b[g] - own[g], row_c[g] - own[g], row_d[g] - own[g]
            ua, wa = ua + u[g] * a, wa + w[g] * a * a
            ub, wb = ub + u[g] * b, wb + w[g] * b * b
            uc, wc = uc + u[g] * c, wc + w[g] * c * c
            ud, wd = ud + u[g] * d, wd + w[g] * d * d
        linear[k], linear[k + 1], linear[k + 2], linear[k + 3] = ua, ub, uc, ud
        square[k], square[k + 1], square[k + 2], square[k + 3] = wa, wb, wc, wd
    return linear[:count], square[:count]


@jit
def sums_over_steps(table: Array, cell: int, neighbors: Array, p: Array) -> tuple[Array, Array]:
    """Return Σ p s and Σ s², for each gene."""
    own, last = table[cell], len(neighbors) - 1
    linear, square = np.zeros(len(own), np.float32), np.zeros(len(own), np.float32)
    for k in range(0, last + 1, 4):
        row_a, row_b, row_c, row_d = _four_rows(table, cell, neighbors, k)
        pa, pb, pc, pd = p[k], p[min(k + 1, last)], p[min(k + 2, last)], p[min(k + 3, last)]
        for g in range(len(own)):
            a, b, c, d = row_a[g] - own[g], row_b[g] - own[g], row_c[g] - own[g], row_d[g] - own[g]
            linear[g] += pa * a + pb * b + pc * c + pd * d
            square[g] += a * a + b * b + c * c + d * d
    return linear, square
