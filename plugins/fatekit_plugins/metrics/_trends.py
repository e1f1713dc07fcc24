"""Fitted curves against the true expression of the cells."""

import numpy as np
import pandas as pd

import fatekit_spec as spec

from ._base import mean_of_known
from ._labels import true_fates_of
from ._statistics import correlations


def trend_error(found: spec.InputOutcome, truth: spec.InputTruth) -> float | None:
    """Return the mean over the true lineages. Several curves for one lineage share its score."""
    assert found.pseudotime is not None
    assert truth.expression is not None
    assert truth.destinations is not None
    fates = true_fates_of(found, truth)
    errors = []
    for fate in truth.terminal:
        expression = truth.expression[truth.destinations == fate]
        time = found.pseudotime.reindex(expression.index).dropna()
        error = mean_of_known(
            _unexplained(trends, time, expression.loc[time.index])
            for state, trends in found.trends.items()
            if fates.get(state) == fate and len(time)
        )
        errors.append(1.0 if error is None else error)
    return mean_of_known(errors)


def _unexplained(trends: spec.Trends, time: pd.Series, expression: pd.DataFrame) -> float | None:
    is_known = trends.genes.isin(expression.columns)
    true = np.log1p(expression[trends.genes[is_known]].to_numpy(float).T)
    variances = true.var(axis=1)
    if not variances.any():
        return None
    curves = np.where(trends.ok[:, None], trends.mean, 0)[is_known]
    fitted = np.array([np.interp(time, trends.time, curve) for curve in curves])
    explained = correlations(fitted, true).clip(min=0) ** 2
    return float(1 - np.average(explained, weights=variances))
