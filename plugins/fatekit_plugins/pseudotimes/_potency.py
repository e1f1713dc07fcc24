"""The arithmetic of CytoTRACE."""

import numpy as np

import fatekit_spec as spec
from fatekit.numerics.correlation import correlate
from fatekit.numerics.expression import by_rows, depth_factors, expression_scale, log_normalize
from fatekit_spec import Array, Matrix


def log_expression(matrix: Matrix, counts: Matrix | None) -> Matrix:
    """Return `matrix` log-normalised; if it was scaled, start again from the counts."""
    scale = expression_scale(matrix)
    if scale == "log":
        return by_rows(matrix)
    source = counts if scale == "scaled" and counts is not None else matrix
    return log_normalize(source, depth_factors(source))


def marker_weights(expression: Matrix, count: int) -> Array:
    """Return 1 for the `count` genes that rise most with the number of detected genes, else 0."""
    if isinstance(expression, np.ndarray) or not expression.data.all():
        detected = np.asarray((expression > 0).sum(axis=1)).ravel()
    else:
        detected = np.diff(expression.indptr)
    correlations = correlate(expression, detected[:, None].astype(float))[:, 0]
    best = np.argsort(-correlations)[:count]
    best = best[correlations[best] > 0]
    if not len(best):
        raise spec.DataError(
            "No gene rises with the number of detected genes, so CytoTRACE has nothing to go by. "
            "It needs the zeros of counts, which imputed or smoothed expression has lost."
        )
    weights = np.zeros(expression.shape[1], np.float32)
    weights[best] = 1
    return weights
