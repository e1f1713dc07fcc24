"""Fit unspliced = γ spliced to the cells at steady state; velocity is the residual."""

from collections.abc import Callable

import numpy as np

from fatekit.numerics.compiled import in_parallel, jit
from fatekit_spec import Array

_GENES_AT_A_TIME = 128
_CELLS_AT_A_TIME = 32
_ROUNDING = 1 - 1e-6  # two loops may round the same height differently
_STEADY_QUANTILE = 0.95
_MIN_RATIO = 0.01


def steady_state_velocities(
    moments_of: Callable[[Array], list[Array]],
    candidates: Array,
    min_r2: float,
    progress: Callable[[float], None],
) -> tuple[Array, Array, Array]:
    """Return the candidate genes that the model fits, their spliced moments and velocities."""
    genes, moments, velocities = [], [], []
    for first in range(0, len(candidates), _GENES_AT_A_TIME):
        block = candidates[first : first + _GENES_AT_A_TIME]
        spliced, unspliced = moments_of(block)
        ratio, r2 = _fit(spliced, unspliced)
        fits = (r2 > min_r2) & (ratio > _MIN_RATIO)
        genes.append(block[fits])
        moments.append(spliced.compress(fits, axis=1))
        velocities.append(unspliced.compress(fits, axis=1) - ratio[fits] * moments[-1])
        progress((first + len(block)) / len(candidates))
    all_moments = np.hstack(moments)
    moments.clear()
    return np.concatenate(genes), all_moments, np.hstack(velocities)


def _fit(spliced: Array, unspliced: Array) -> tuple[Array, Array]:
    """Return γ and R² of each gene; both are NaN for a gene that is never expressed."""
    n_cells, n_genes = spliced.shape
    peaks = [moments.max(axis=0).clip(1e-3) for moments in (spliced, unspliced)]
    heights = np.empty((n_genes, n_cells), np.float32)
    in_parallel(_measure_heights, n_cells, spliced, unspliced, *peaks, heights)
    rank = int(np.ceil(_STEADY_QUANTILE * (n_cells - 1)))
    in_parallel(lambda start, stop: heights[start:stop].partition(rank), n_genes, grain=16)
    bars = heights[:, rank].copy()
    sums = np.sum(in_parallel(_sum_products, n_cells, spliced, unspliced, *peaks, bars), axis=0)
    steady_su, steady_ss, su, ss, uu, u = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = steady_su / steady_ss
        r2 = 1 - (uu - 2 * ratio * su + ratio**2 * ss) / (uu - u**2 / n_cells)
    return ratio.astype(np.float32), r2


@jit
def _measure_heights(
    start: int, stop: int, s: Array, u: Array, s_peaks: Array, u_peaks: Array, heights: Array
) -> None:
    for first in range(start, stop, _CELLS_AT_A_TIME):
        for gene in range(s.shape[1]):
            for cell in range(first, min(first + _CELLS_AT_A_TIME, stop)):
                heights[gene, cell] = s[cell, gene] / s_peaks[gene] + u[cell, gene] / u_peaks[gene]


@jit
def _sum_products(
    start: int, stop: int, s: Array, u: Array, s_peaks: Array, u_peaks: Array, bars: Array
) -> Array:
    sums = np.zeros((6, s.shape[1]))
    for cell in range(start, stop):
        for gene in range(s.shape[1]):
            height = s[cell, gene] / s_peaks[gene] + u[cell, gene] / u_peaks[gene]
            x, y = np.float64(s[cell, gene]), np.float64(u[cell, gene])
            steady = x * (height >= bars[gene] * _ROUNDING)
            sums[0, gene] += steady * y
            sums[1, gene] += steady * x
            sums[2, gene] += x * y
            sums[3, gene] += x * x
            sums[4, gene] += y * y
            sums[5, gene] += y
    return sums
