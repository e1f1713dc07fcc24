"""Choose the genes that carry enough signal."""

import numpy as np
import pandas as pd
import scipy.sparse

from fatekit.numerics.compiled import in_parallel, jit
from fatekit.numerics.expression import by_rows
from fatekit.numerics.groups import GroupTotals, group_totals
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


def most_dispersed(logged: Matrix, candidates: Array, count: int) -> Array:
    """Return the `count` candidates whose dispersion most exceeds that of genes of like mean.

    This is Seurat's rule, and scanpy's default.
    """
    if len(candidates) <= count:
        return candidates
    totals = gene_totals(scipy.sparse.csr_matrix(logged).expm1())
    mean, variance = totals.mean[candidates], totals.deviation[candidates] ** 2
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
    deviation = gene_totals(scaled).deviation[candidates]
    return np.sort(candidates[np.argsort(-deviation, kind="stable")[:count]])


def gene_totals(matrix: Matrix) -> GroupTotals:
    """Return each gene's mean, deviation and detections over all cells."""
    return group_totals(by_rows(matrix), np.zeros(matrix.shape[0], int), 1)
