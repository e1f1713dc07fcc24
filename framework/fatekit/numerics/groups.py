"""Summaries within groups of cells."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from fatekit_spec import Array, Matrix, Sparse

from .compiled import in_parallel, jit


class GroupTotals(NamedTuple):
    """What one pass over the cells of some groups yields."""

    sizes: Array
    """The number of cells in each group."""

    sums: Array
    """Groups x genes."""

    squares: Array
    """For each gene, the sum of squares over all groups."""

    detected: Array
    """For each gene, the number of cells in which it is not zero."""

    @property
    def means(self) -> Array:
        """Groups x genes; zero for an empty group."""
        return np.asarray(self.sums / np.maximum(self.sizes, 1)[:, None])

    @property
    def mean(self) -> Array:
        return np.asarray(self.sums.sum(axis=0) / self.sizes.sum())

    @property
    def deviation(self) -> Array:
        """Each gene's standard deviation over the cells; exactly zero for a constant gene."""
        mean_square = self.squares / self.sizes.sum()
        variance = mean_square - self.mean**2
        return np.sqrt(np.where(variance > 1e-10 * mean_square, variance, 0))


def group_totals(expression: Matrix, codes: Array, n_groups: int) -> GroupTotals:
    """Total the rows of `expression` by their code. Rows with code -1 are left out."""
    rows = scipy.sparse.csr_matrix(expression)
    arrays = rows.indptr, rows.indices, rows.data, codes.astype(np.intp)
    shares = in_parallel(_total, len(codes), *arrays, n_groups, rows.shape[1], grain=4096)
    sizes = np.bincount(codes[codes >= 0], minlength=n_groups)
    return GroupTotals(sizes, *(np.sum(parts, axis=0) for parts in zip(*shares, strict=True)))


@jit
def _total(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    values: Array,
    codes: Array,
    n_groups: int,
    n_genes: int,
) -> tuple[Array, Array, Array]:
    sums = np.zeros((n_groups, n_genes))
    squares, detected = np.zeros(n_genes), np.zeros(n_genes)
    for cell in range(start, stop):
        group = codes[cell]
        if group >= 0:
            for entry in range(indptr[cell], indptr[cell + 1]):
                gene, value = indices[entry], np.float64(values[entry])
                sums[group, gene] += value
                squares[gene] += value * value
                detected[gene] += value != 0
    return sums, squares, detected


def per_unit(values: Array, scale: Array) -> Array:
    """Divide by `scale`, giving zero where that is zero."""
    return np.asarray(values / np.where(scale > 0, scale, np.inf))


def standardized(values: Array) -> Array:
    """Give each column mean 0 and variance 1; a constant column becomes zero."""
    deviation = values.std(axis=0)
    is_constant = deviation <= 1e-9 * np.abs(values).max(axis=0)
    return per_unit(values - values.mean(axis=0), np.where(is_constant, 0, deviation))


def summed_by_group(matrix: Sparse, groups: Array) -> Sparse:
    """Add up the rows and the columns of each group."""
    count = len(groups)
    members = scipy.sparse.csr_matrix((np.ones(count, matrix.dtype), (groups, np.arange(count))))
    to_groups = (matrix.data, groups.take(matrix.indices), matrix.indptr)
    return members @ scipy.sparse.csr_matrix(to_groups, (count, members.shape[0]))
