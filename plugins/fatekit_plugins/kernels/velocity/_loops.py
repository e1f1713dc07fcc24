"""The loops over edges and genes. Sums over genes are in single precision.

`indptr` and `indices` are the graph's. `positions` has a row for every cell, already centred if
`center`; `vectors`, `means` and `variances` have one for each of `cells`, and are overwritten.
"""

import numpy as np

from fatekit.numerics.compiled import jit
from fatekit_spec import Array

ZERO = np.float32(0)


@jit
def _to_direction(vector: Array, center: bool, normalize: bool) -> float:
    """Centre the vector and scale it to length 1, as asked. Return what it was divided by."""
    total = squares = 0.0
    if center:
        for gene in range(len(vector)):
            total += vector[gene]
    mean = np.float32(total / len(vector))
    for gene in range(len(vector)):
        vector[gene] -= mean
        squares += vector[gene] * vector[gene]
    if not normalize or squares == 0:
        return 1.0
    inverse = np.float32(squares**-0.5)
    for gene in range(len(vector)):
        vector[gene] *= inverse
    return 1 / float(inverse)


@jit
def compare_steps(
    cells: Array,
    indptr: Array,
    indices: Array,
    positions: Array,
    vectors: Array,
    center: bool,
    normalize: bool,
    out: Array,
) -> None:
    """Write the similarity of each step from `cells` to the cell's vector."""
    for row, cell in enumerate(cells):
        here, direction = positions[cell], vectors[row]
        _to_direction(direction, center, normalize)
        for edge in range(indptr[cell], indptr[cell + 1]):
            there = positions[indices[edge]]
            along = squares = ZERO
            for gene in range(len(here)):
                step = there[gene] - here[gene]
                along += step * direction[gene]
                squares += step * step
            if squares == 0:
                out[edge] = np.nan
            else:
                out[edge] = along / np.sqrt(squares) if normalize else along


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
def _moments_around(
    cell: int, neighbors: Array, table: Array, mean: Array, variance: Array
) -> None:
    # Differences from the cell's own row keep the variance from cancelling.
    own, count = table[cell], 1
    for neighbor in neighbors:
        other = table[neighbor]
        count += neighbor != cell
        for gene in range(len(own)):
            difference = other[gene] - own[gene]
            mean[gene] += difference
            variance[gene] += difference * difference
    share = np.float32(1 / count)
    for gene in range(len(own)):
        shift = mean[gene] * share
        mean[gene] = own[gene] + shift
        variance[gene] = max(variance[gene] * share - shift * shift, ZERO)


@jit
def local_moments(cells: Array, indptr: Array, indices: Array, table: Array) -> tuple[Array, Array]:
    """Return the mean and the variance of `table` over each cell and its neighbours."""
    means = np.zeros((len(cells), table.shape[1]), np.float32)
    variances = np.zeros((len(cells), table.shape[1]), np.float32)
    for row, cell in enumerate(cells):
        neighbors = indices[indptr[cell] : indptr[cell + 1]]
        _moments_around(cell, neighbors, table, means[row], variances[row])
    return means, variances


@jit
def expect_softmax(
    cells: Array,
    indptr: Array,
    indices: Array,
    positions: Array,
    means: Array,
    variances: Array,
    center: bool,
    normalize: bool,
    scale: float,
    out: Array,
) -> None:
    n_genes = positions.shape[1]
    for row, cell in enumerate(cells):
        here, u, w = positions[cell], means[row], variances[row]
        neighbors = indices[indptr[cell] : indptr[cell + 1]]
        p = out[indptr[cell] : indptr[cell + 1]]
        speed = _to_direction(u, center, normalize)
        terms = np.zeros((5, len(p)), np.float32)
        c, q, m, t, inverse = terms[0], terms[1], terms[2], terms[3], terms[4]
        for k, neighbor in enumerate(neighbors):
            there = positions[neighbor]
            along = squares = weighted_squares = weighted_along = ZERO
            for gene in range(n_genes):
                step = there[gene] - here[gene]
                weighted = step * w[gene]
                along += step * u[gene]
                squares += step * step
                weighted_squares += weighted * step
                weighted_along += weighted * u[gene]
            if squares == 0:
                c[k] = np.nan
                continue
            inverse[k] = 1 / np.sqrt(squares) if normalize else 1
            c[k] = along * inverse[k]
            q[k] = weighted_squares * inverse[k] ** 2
            m[k] = weighted_along * inverse[k]
        _softmax(c, scale, p)
        mean_step = np.zeros(n_genes, np.float32)
        c_mean = m_mean = 0.0
        for k, neighbor in enumerate(neighbors):
            if inverse[k] == 0:
                c[k] = 0
            there, share = positions[neighbor], np.float32(p[k] * inverse[k])
            c_mean += p[k] * c[k]
            m_mean += p[k] * m[k]
            for gene in range(n_genes):
                mean_step[gene] += share * (there[gene] - here[gene])
        w_along = w_total = ZERO
        for gene in range(n_genes):
            mean_step[gene] *= w[gene]
            w_along += w[gene] * u[gene] * u[gene]
            w_total += w[gene]
        if normalize and w_along == 0:
            continue
        mean_t = 0.0
        for k, neighbor in enumerate(neighbors):
            there, overlap = positions[neighbor], ZERO
            for gene in range(n_genes):
                overlap += (there[gene] - here[gene]) * mean_step[gene]
            a, b = q[k] - 2.0 * overlap * inverse[k], 0.0
            if normalize:
                a += (c[k] - c_mean) * ((c[k] - c_mean) * w_along - 2 * (m[k] - m_mean))
                b = c[k] * (3 * w_along - (1 - center / n_genes) * w_total) - 2 * m[k]
            t[k] = scale * (scale * a + b) / (2 * speed**2)
            mean_t += p[k] * t[k]
        for k in range(len(p)):
            p[k] = min(max(p[k] * (1 + t[k] - mean_t), 0.0), 1.0)
