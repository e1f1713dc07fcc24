"""Splines with normal errors, whose variance may change along the lineage."""

import numpy as np

from fatekit.numerics.regression import Design, Sums, binned_variance, screen, weighted_sums
from fatekit_spec import Array, Matrix

from .penalized import LADDER, Fit, choose_smoothing, noise_scale, penalized, sandwich, trace

_PRIOR_CELLS = 3  # a bin with this many cells takes half of its variance from the whole lineage


def fit_gaussian(values: Matrix, design: Design, penalty: Array, smoothing: float | None) -> Fit:
    """Fit every gene. Without `smoothing`, each chooses its own."""
    sums = weighted_sums(values, design, design.weights**2)
    status = screen(sums, design.weights**2)
    score = sums.cross.sum(axis=1)
    levels = score.sum(axis=1) / design.weights.sum()
    sums, score = sums.of(status == "ok"), score[status == "ok"]

    gram = design.grams(design.weights).sum(axis=0, keepdims=True)
    meat = _score_covariance(sums, design, gram, penalty)
    scale = noise_scale(gram, meat, penalty)
    if smoothing is None:
        weights = choose_smoothing(gram, score, scale, penalty)
    else:
        weights = np.full(len(score), smoothing)
    distinct, choice = np.unique(weights, return_inverse=True)
    inverse = np.linalg.inv(penalized(gram, penalty, distinct))[choice]
    # A stiff penalty magnifies rounding, so the level, which it does not touch, is set aside.
    level = levels[status == "ok", None]
    coefficients = level + np.einsum("gij,gj->gi", inverse, score - level * gram.sum(axis=1))
    return Fit(status, levels, coefficients, sandwich(inverse, meat, penalty, weights * scale))


def _score_covariance(sums: Sums, design: Design, gram: Array, penalty: Array) -> Array:
    """Return Σ w² σ² x xᵀ, with σ² from the residuals of a barely smoothed fit in each bin."""
    w = design.weights
    noise_grams = design.grams(w**2)
    inverse = _pilot_inverse(gram, penalty, most_freedom=w.sum() ** 2 / (w**2).sum() / 2)
    squares = sums.residual_squares(sums.cross.sum(axis=1) @ inverse, noise_grams)
    room = design.residual_room(inverse, noise_grams, w**2)
    cells = design.effective_cells(room, w**2)
    variance = binned_variance(squares, room, trust=cells / (cells + _PRIOR_CELLS))
    return np.tensordot(variance, noise_grams, axes=1)


def _pilot_inverse(gram: Array, penalty: Array, most_freedom: float) -> Array:
    """Invert the least penalised system that has at most this many degrees of freedom."""
    inverses = np.linalg.inv(penalized(gram, penalty, LADDER * trace(gram) / trace(penalty)))
    too_flexible = np.count_nonzero(trace(inverses @ gram)[:-1] > most_freedom)
    return np.asarray(inverses[too_flexible])
