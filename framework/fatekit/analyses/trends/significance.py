"""Does a gene change along a lineage, and does it differ between two?

Both are score tests of unpenalised splines, so they depend on neither the fitter nor its choice
of smoothness. The splines run over the rank of pseudotime, which spreads the cells evenly.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from fatekit.numerics.correlation import benjamini_hochberg
from fatekit.numerics.groups import per_unit
from fatekit.numerics.regression import Design, binned_variance, screen, weighted_sums
from fatekit.numerics.splines import Basis
from fatekit_spec import Array, Matrix

from .features import Features
from .lineages import Lineage

MEASURES = ("effect", "statistic", "df", "pval")

_TESTED = Basis(0, 1, 6)
# Finer, and with the knots of the other among its own: a shared trend must not look like a gap.
_SHARED = Basis(0, 1, 15)

_PRIOR_DETECTIONS = 10  # a bin with this many takes half of its variance from all the cells
_NEGLIGIBLE = 1e-9  # squared length of a direction, as a share of the design's
_FEWEST_CELLS = 10


def significance(features: Sequence[Features], lineages: Mapping[str, Lineage]) -> pd.DataFrame:
    """Return a row for each gene and each lineage or pair. Each of those has its own q-values."""

    def families() -> Iterator[tuple[dict[str, str | None], list[pd.DataFrame]]]:
        for name, lineage in lineages.items():
            parts = [change(f.measured, lineage.among(f.cells)) for f in features]
            yield {"test": "change", "lineage": name, "other": None}, parts
        for (name, lineage), (other, rival) in combinations(lineages.items(), 2):
            parts = [difference(f.measured, lineage.among(f.cells), rival) for f in features]
            yield {"test": "difference", "lineage": name, "other": other}, parts

    genes = np.concatenate([part.names for part in features])
    tables = []
    for labels, parts in families():
        table = pd.DataFrame({**labels, "gene": genes}).join(pd.concat(parts, ignore_index=True))
        tables.append(table.assign(qval=benjamini_hochberg(table["pval"].to_numpy())))
    return pd.concat(tables, ignore_index=True)


def change(expression: Matrix, lineage: Lineage) -> pd.DataFrame:
    """Test each gene against a flat line along the lineage."""
    cells, weights, rank = _ranked(*lineage)
    flat = Design(cells, np.ones((len(cells), 1)), weights, _TESTED.intervals(rank))
    return score_test(expression, flat, _TESTED.design(rank))


def difference(expression: Matrix, first: Lineage, second: Lineage) -> pd.DataFrame:
    """Test each gene against one curve for both lineages, over the time that both cover."""
    time = np.where(np.isfinite(second.time), first.time, np.nan)
    cells, weights, rank = _ranked(time, first.weights + second.weights)
    shared = Design(cells, _SHARED.design(rank), weights, _TESTED.intervals(rank))
    leaning = first.weights[cells] / weights
    return score_test(expression, shared, leaning[:, None] * _TESTED.design(rank))


def _ranked(time: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the cells that count, their weights, and the share of the weight before each."""
    cells = np.flatnonzero(np.isfinite(time) & (weights > 0))
    ties = np.unique(time[cells], return_inverse=True)[1]
    mass = np.bincount(ties, weights[cells])
    return cells, weights[cells], ((mass.cumsum() - mass / 2) / mass.sum())[ties]


def score_test(expression: Matrix, null: Design, added: Array) -> pd.DataFrame:
    """Test whether the columns `added` explain more of each gene than `null` does alone.

    The null's columns must sum to one. Returns genes x `MEASURES`, with NaN for a gene that cannot
    be tested. `effect` is the root mean square of what the added columns explain.
    """
    result = np.full((expression.shape[1], len(MEASURES)), np.nan)
    w = null.weights
    if w.sum() ** 2 <= (_FEWEST_CELLS + null.columns.shape[1]) * (w @ w):
        return pd.DataFrame(result, columns=MEASURES)
    known = _orthonormal(null.columns, w, null.columns)
    novel = _orthonormal(added - known @ (known.T @ (w[:, None] * added)), w, added)
    width, freedom = null.columns.shape[1], novel.shape[1]

    sums = weighted_sums(expression, null._replace(columns=np.hstack([null.columns, novel])), w**2)
    score = sums.cross[:, :, width:].sum(axis=1)
    sums = sums._replace(cross=sums.cross[:, :, :width], noise_cross=sums.noise_cross[:, :, :width])
    testable = (screen(sums, w**2) == "ok") & (freedom > 0)
    sums, score = sums.of(testable), score[testable]

    inverse = np.linalg.pinv(null.grams(w).sum(axis=0), _NEGLIGIBLE, hermitian=True)
    noise_grams = null.grams(w**2)
    squares = sums.residual_squares(sums.cross.sum(axis=1) @ inverse, noise_grams)
    room = null.residual_room(inverse, noise_grams)
    detections = per_unit(sums.detected, np.bincount(null.bins)) * null.effective_cells(room)
    variance = binned_variance(squares, room, detections / (detections + _PRIOR_DETECTIONS))

    covariance = np.tensordot(variance, null._replace(columns=novel).grams(w**2), axes=1)
    statistic = np.einsum("gi,gij,gj->g", score, np.linalg.pinv(covariance, hermitian=True), score)
    effect = np.sqrt((score**2).sum(axis=1) / w.sum())
    pval = chdtrc(freedom, statistic)
    result[testable] = np.column_stack([effect, statistic, np.full(len(pval), freedom), pval])
    return pd.DataFrame(result, columns=MEASURES)


def _orthonormal(columns: Array, weights: Array, reference: Array) -> Array:
    """Span `columns` under the weights, without directions negligible beside `reference`."""
    squares, axes = np.linalg.eigh(columns.T @ (weights[:, None] * columns))
    kept = squares > _NEGLIGIBLE * (weights @ reference**2).sum()
    return np.asarray(columns @ (axes[:, kept] / np.sqrt(squares[kept])))
