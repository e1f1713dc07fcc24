"""Reduce the cells of each sample to the few numbers that are tested."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy.sparse

from fatekit.numerics.splines import Basis
from fatekit_spec import Array, Matrix

from .design import Design

STAGES = ("early", "middle", "late")

_POOLED_CURVE = Basis.even(0, 1, 12)


def sample_means(design: Design, values: Matrix, weights: Array, min_cells: int) -> Array:
    """Return samples x columns. NaN for a sample whose weights add up to under `min_cells`."""
    averaging, totals = design.averaging(weights)
    means = scipy.sparse.csr_matrix(averaging @ values).toarray()
    return np.where(totals[:, None] >= min_cells, means, np.nan)


def progress(time: Array, fates: Array) -> Array:
    """Return the share of its lineage that each cell is ahead of, averaged over its fates.

    Pseudotime itself would not do: a shift towards a longer lineage would look like progress.
    """
    known = np.isfinite(time) & np.isfinite(fates).all(axis=1)
    ahead = np.where(known, 0.0, np.nan)
    for weights in fates[known].T:
        if weights.any():
            ahead[known] += weights * _ranks(time[known], weights)
    return ahead


def departures_from_trend(
    design: Design, expression: Matrix, time: Array, weights: Array, min_cells: int
) -> Iterator[tuple[str, Array]]:
    """Yield for each third of a lineage how far each sample lies above the curve of all cells.

    Without that curve, a sample that is merely further along would seem to differ in expression.
    """
    known = np.isfinite(time) & (weights > 0)
    weights, rank = np.where(known, weights, 0), np.zeros(len(time))
    rank[known] = _ranks(time[known], weights[known])
    splines = _POOLED_CURVE.design(rank)
    weighted = weights[:, None] * splines
    coefficients = np.linalg.lstsq(weighted.T @ splines, (expression.T @ weighted).T)[0]
    stages = np.minimum((rank * len(STAGES)).astype(int), len(STAGES) - 1)
    for number, stage in enumerate(STAGES):
        within = weights * (stages == number)
        expected = sample_means(design, splines, within, min_cells) @ coefficients
        yield stage, sample_means(design, expression, within, min_cells) - expected


def _ranks(time: Array, weights: Array) -> Array:
    """Return the share of the weight that lies before each time."""
    mass = pd.Series(weights).groupby(time).sum()
    return np.asarray(((mass.cumsum() - mass / 2) / mass.sum()).loc[time])
