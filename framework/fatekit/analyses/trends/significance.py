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
from fatekit.numerics.regression import Design, Sums, binned_variance, screen, weighted_sums
from fatekit.numerics.splines import Basis
from fatekit_spec import Array, Matrix

from .features import Features
from .lineages import Lineage

MEASURES = ("effect", "statistic", "df", "pval")

_TESTED = Basis.even(0, 1, 6)
# Finer, and with the knots of the other among its own: a shared trend must not look like a gap.
_SHARED = Basis.even(0, 1, 15)

_PRIOR_DETECTIONS = 10  # a bin with this many takes half of its variance from all the cells
_NEGLIGIBLE = 1e-9  # squared length of a direction, as a share of the design's
_FEWEST_CELLS = 10


def significance(features: Sequence[Features], lineages: Mapping[str, Lineage]) -> pd.DataFrame:
    """Return a row for each gene and each lineage or pair. Each of those has its own q-values."""

    def families() -> Iterator[tuple[dict[str, str], list[pd.DataFrame]]]:
        for name, lineage in lineages.items():
            parts = [change(f.measured, lineage.among(f.cells)) for f in features]
            yield {"test": "change", "lineage": name, "other": ""}, parts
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
    if not novel.shape[1]:
        return pd.DataFrame(result, columns=MEASURES)

    width = null.columns.shape[1]
    sums = weighted_sums(expression, null._replace(columns=np.hstack([null.columns, novel])), w)
    score = sums.cross[:, :, width:].sum(axis=1)
    sums = sums._replace(cross=sums.cross[:, :, :width], noise_cross=sums.noise_cross[:, :, :width])
    testable = screen(sums, w) == "ok"
    sums, score = sums.of(testable), score[testable]

    grams = null._replace(columns=novel).grams(w**2)
    covariance = np.tensordot(_null_variance(sums, null), grams, axes=1)
    statistic = np.einsum("gi,gij,gj->g", score, np.linalg.pinv(covariance, hermitian=True), score)
    inflation = _tail_inflation(w[:, None] * novel, sums.detected.sum(axis=1) / len(w))
    freedom = np.full(len(score), novel.shape[1])
    effect = np.sqrt((score**2).sum(axis=1) / w.sum())
    pval = chdtrc(freedom / inflation, statistic / inflation)
    result[testable] = np.column_stack([effect, statistic, freedom, pval])
    return pd.DataFrame(result, columns=MEASURES)


def _null_variance(sums: Sums, null: Design) -> Array:
    """Return genes x bins variances about the null's fit.

    A bin in which a gene is seldom detected says little about its variance, and leans on the rest.
    """
    w = null.weights
    grams = null.grams(w)
    inverse = np.linalg.pinv(grams.sum(axis=0), _NEGLIGIBLE, hermitian=True)
    squares = sums.residual_squares(sums.cross.sum(axis=1) @ inverse, grams)
    room = null.residual_room(inverse, grams, w)
    detections = per_unit(sums.detected, np.bincount(null.bins)) * null.effective_cells(room, w)
    return binned_variance(squares, room, trust=detections / (detections + _PRIOR_DETECTIONS))


def _tail_inflation(influence: Array, detection_rate: Array) -> Array:
    """Return how many times the statistic's variance exceeds that of χ², for each gene.

    It does where a few cells carry the score and the gene is mostly zero, which gives it a
    kurtosis of about 1 / `detection_rate`. Scaling χ² to match is Satterthwaite's correction.
    """
    leverage = (np.linalg.qr(influence).Q ** 2).sum(axis=1)
    excess_kurtosis = np.maximum(1 / detection_rate - 3, 0)
    return np.asarray(1 + excess_kurtosis * (leverage @ leverage) / (2 * influence.shape[1]))


def _orthonormal(columns: Array, weights: Array, reference: Array) -> Array:
    """Span `columns` under the weights, without directions negligible beside `reference`."""
    squares, axes = np.linalg.eigh(columns.T @ (weights[:, None] * columns))
    kept = squares > _NEGLIGIBLE * (weights @ reference**2).sum()
    return np.asarray(columns @ (axes[:, kept] / np.sqrt(squares[kept])))
