"""Similarities and probabilities for the edges of some cells. Each loop writes them to `out`.

`graph` is the pair (indptr, indices). `positions` is already centred if `center`.
"""

import numpy as np

from fatekit.numerics.compiled import jit
from fatekit_spec import Array

from ._steps import sums_over_genes, sums_over_steps


@jit
def _to_direction(vector: Array, center: bool, normalize: bool) -> float:
    """Centre the vector and scale it to length 1, as asked. Return what it was divided by."""
    total = squares = 0.0
    for value in vector:
        total += value
    mean = np.float32(total / len(vector) if center else 0)
    for g in range(len(vector)):
        vector[g] -= mean
        squares += vector[g] * vector[g]
    length = np.sqrt(squares) if normalize and squares > 0 else 1.0
    inverse = np.float32(1 / length)
    for g in range(len(vector)):
        vector[g] *= inverse
    return float(length)


@jit
def _compare(
    positions: Array, cell: int, neighbors: Array, direction: Array, normalize: bool
) -> tuple[Array, Array]:
    """Return each step's similarity and the factor that normalised it: NaN and 0 for no step."""
    ones = np.ones(len(direction), np.float32)
    similarities, factors = sums_over_genes(positions, cell, neighbors, direction, ones)
    for k in range(len(neighbors)):
        squared_length = factors[k]
        if squared_length == 0:
            similarities[k] = np.nan
        else:
            factors[k] = 1 / np.sqrt(squared_length) if normalize else 1
            similarities[k] *= factors[k]
    return similarities, factors


@jit
def compare_steps(
    cells: Array,
    graph: tuple[Array, Array],
    positions: Array,
    vectors: Array,
    center: bool,
    normalize: bool,
    out: Array,
) -> None:
    """Compare each step with its cell's row of `vectors`, which is overwritten."""
    indptr, indices = graph
    for row, cell in enumerate(cells):
        first, last = indptr[cell], indptr[cell + 1]
        _to_direction(vectors[row], center, normalize)
        similarities, _ = _compare(positions, cell, indices[first:last], vectors[row], normalize)
        for k in range(last - first):
            out[first + k] = similarities[k]


@jit
def _softmax(similarities: Array, scale: float, out: Array) -> None:
    """NaN gets no probability, unless there is nothing else."""
    top, total = -np.inf, 0.0
    for similarity in similarities:
        if scale * similarity > top:
            top = scale * similarity
    for k, similarity in enumerate(similarities):
        out[k] = 0.0 if np.isnan(similarity) else np.exp(scale * similarity - top)
        total += out[k]
    for k in range(len(out)):
        out[k] = out[k] / total if total > 0 else 1 / len(out)


@jit
def softmax_rows(
    start: int, stop: int, indptr: Array, similarities: Array, scale: float, out: Array
) -> None:
    for cell in range(start, stop):
        first, last = indptr[cell], indptr[cell + 1]
        _softmax(similarities[first:last], scale, out[first:last])


@jit
def local_moments(table: Array, cell: int, neighbors: Array) -> tuple[Array, Array]:
    """Return the mean and the variance of `table` over a cell and its neighbours."""
    count = 1
    for neighbor in neighbors:
        count += neighbor != cell
    # Measuring from the cell's own row keeps the variance from cancelling.
    mean, variance = sums_over_steps(table, cell, neighbors, np.ones(len(neighbors), np.float32))
    share = np.float32(1 / count)
    for g in range(len(mean)):
        shift = mean[g] * share
        mean[g] = table[cell, g] + shift
        variance[g] = max(variance[g] * share - shift * shift, np.float32(0))
    return mean, variance


@jit
def expect_softmax(
    cells: Array,
    graph: tuple[Array, Array],
    positions: Array,
    velocities: Array,
    center: bool,
    normalize: bool,
    scale: float,
    out: Array,
) -> None:
    """Expand the softmax to second order around the mean velocity.

    The letters are those of docs/methods/kernels.md. Terms that all of a cell's edges share are
    left out of `a`, since they cancel.
    """
    indptr, indices = graph
    for cell in cells:
        neighbors = indices[indptr[cell] : indptr[cell + 1]]
        p = out[indptr[cell] : indptr[cell + 1]]
        u, w = local_moments(velocities, cell, neighbors)
        r = _to_direction(u, center, normalize)
        c, factors = _compare(positions, cell, neighbors, u, normalize)
        _softmax(c, scale, p)

        shares, c_mean = np.empty(len(p), np.float32), 0.0
        for k in range(len(p)):
            c[k] = c[k] if factors[k] else 0
            c_mean += p[k] * c[k]
            shares[k] = p[k] * factors[k]
        mean_step, _ = sums_over_steps(positions, cell, neighbors, shares)

        wu, w_mean_step = np.empty(len(w), np.float32), np.empty(len(w), np.float32)
        w_sum = wuu_sum = wu_mean_step = np.float32(0)
        for g in range(len(w)):
            wu[g], w_mean_step[g] = w[g] * u[g], w[g] * mean_step[g]
            w_sum += w[g]
            wuu_sum += wu[g] * u[g]
            wu_mean_step += wu[g] * mean_step[g]
        if normalize and wuu_sum == 0:  # no uncertainty, or no direction to be uncertain about
            continue
        along, spread = sums_over_genes(positions, cell, neighbors, wu, w)
        overlap, _ = sums_over_genes(positions, cell, neighbors, w_mean_step, w)

        gains, mean_gain = np.empty(len(p)), 0.0
        for k in range(len(p)):
            a, b = factors[k] * (factors[k] * spread[k] - 2.0 * overlap[k]), 0.0
            if normalize:
                excess, wsu_sum = c[k] - c_mean, factors[k] * along[k]
                a += excess * (excess * wuu_sum - 2 * (wsu_sum - wu_mean_step))
                b = c[k] * (3 * wuu_sum - (1 - center / len(w)) * w_sum) - 2 * wsu_sum
            gains[k] = scale * (scale * a + b) / (2 * r * r)
            mean_gain += p[k] * gains[k]
        for k in range(len(p)):
            p[k] = min(max(p[k] * (1 + gains[k] - mean_gain), 0.0), 1.0)
