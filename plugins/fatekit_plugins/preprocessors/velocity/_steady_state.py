"""Fit unspliced = γ spliced to the cells at steady state; velocity is the residual."""

from collections.abc import Callable

import numpy as np

from fatekit.numerics.compiled import in_parallel
from fatekit_spec import Array

_GENES_AT_A_TIME = 128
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
        ratio, r2 = np.hstack(in_parallel(_fit, len(block), spliced, unspliced, grain=16))
        fits = (r2 > min_r2) & (ratio > _MIN_RATIO)
        genes.append(block[fits])
        moments.append(spliced.compress(fits, axis=1))
        velocities.append(unspliced.compress(fits, axis=1) - ratio[fits] * moments[-1])
        progress((first + len(block)) / len(candidates))
    all_moments = np.hstack(moments)
    moments.clear()
    return np.concatenate(genes), all_moments, np.hstack(velocities)


def _fit(start: int, stop: int, spliced: Array, unspliced: Array) -> Array:
    """Return γ and R² of a run of genes; both are NaN for a gene that is never expressed."""
    s, u = (np.ascontiguousarray(moments[:, start:stop].T) for moments in (spliced, unspliced))
    height = s / s.max(axis=1, keepdims=True).clip(1e-3)
    height += u / u.max(axis=1, keepdims=True).clip(1e-3)
    rank = int(np.ceil(_STEADY_QUANTILE * (s.shape[1] - 1)))
    steady = s * (height >= np.partition(height, rank, axis=1)[:, rank, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.vecdot(steady, u) / np.vecdot(steady, s)
        residual, spread = u - ratio[:, None] * s, u - u.mean(axis=1, keepdims=True)
        return np.array([ratio, 1 - np.vecdot(residual, residual) / np.vecdot(spread, spread)])
