"""Choose the genes that carry enough signal."""

import numpy as np
import pandas as pd
import scipy.sparse

from fatekit.numerics.compiled import in_parallel, jit
from fatekit.numerics.expression import by_rows
from fatekit_spec import Array, Matrix

MIN_SHARED_COUNTS = 20
_MEAN_BINS = 20


def shared_counts(spliced: Matrix, unspliced: Matrix) -> Array:
    """Return each gene's spliced plus unspliced counts, over the cells that have both."""
    layers = [scipy.sparse.csr_matrix(by_rows(layer)) for layer in (spliced, unspliced)]
    arrays = [array for layer in layers for array in (layer.indptr, layer.indices, layer.data)]
    totals: Array = np.sum(in_parallel(_sum_shared, *spliced.shape, *arrays), axis=0)
    return totals


@jit
def _sum_shared(
    start: int,
    stop: int,
    n_genes: int,
    s_starts: Array,
    s_genes: Array,
    s_counts: Array,
    u_starts: Array,
    u_genes: Array,
    u_counts: Array,
) -> Array:
    totals, spliced = np.zeros(n_genes), np.zeros(n_genes)
    for cell in range(start, stop):
        for entry in range(s_starts[cell], s_starts[cell + 1]):
            spliced[s_genes[entry]] = s_counts[entry]
        for entry in range(u_starts[cell], u_starts[cell + 1]):
            s, u = spliced[u_genes[entry]], u_counts[entry]
            totals[u_genes[entry]] += (s + u) * (s * u > 0)
        for entry in range(s_starts[cell], s_starts[cell + 1]):
            spliced[s_genes[entry]] = 0
    return totals


def detections(matrix: Matrix, axis: int) -> Array:
    """Count the non-zero values of each gene (axis 0) or each cell (axis 1)."""
    return np.asarray((matrix != 0).sum(axis=axis)).ravel()


def most_dispersed(logged: Matrix, candidates: Array, count: int) -> Array:
    """Return the `count` candidates whose dispersion most exceeds that of genes of like mean.

    This is Seurat's rule, and scanpy's default.
    """
    if len(candidates) <= count:
        return candidates
    mean, variance = (moment[candidates] for moment in _unlogged_moments(by_rows(logged)))
    with np.errstate(divide="ignore", invalid="ignore"):
        dispersion = pd.Series(np.log(variance / mean)).replace(-np.inf, np.nan)
    peers = dispersion.groupby(pd.cut(np.log1p(mean), _MEAN_BINS, labels=False))
    excess = (dispersion - peers.transform("mean")) / peers.transform("std")
    excess[peers.transform("count") == 1] = 1  # a gene alone in its bin is typical by definition
    return np.sort(candidates[np.argsort(-excess.to_numpy(), kind="stable")[:count]])


def most_varying(scaled: Matrix, candidates: Array, count: int) -> Array:
    """Return the `count` candidates of largest variance, for values that have no dispersion."""
    if len(candidates) <= count:
        return candidates
    variance = _moments(scipy.sparse.csr_matrix(scaled))[1][candidates]
    return np.sort(candidates[np.argsort(-variance, kind="stable")[:count]])


def _unlogged_moments(logged: Matrix) -> tuple[Array, Array]:
    return _moments(scipy.sparse.csr_matrix(logged).expm1())


def _moments(matrix: scipy.sparse.csr_matrix) -> tuple[Array, Array]:
    share = np.full(matrix.shape[0], 1 / matrix.shape[0])
    mean = share @ matrix
    return mean, share @ matrix.power(2) - mean**2
