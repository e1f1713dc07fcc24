"""The difference between two groups of samples, as a coefficient of a linear model.

Its variance is the HC2 sandwich, with the degrees of freedom of Bell and McCaffrey (2002). For
groups of one size that is Student's t test, and for pairs the paired t test. Unlike Student's, it
stays valid where the smaller group is the noisier.
"""

import numpy as np
from scipy.special import stdtr, stdtrit

from fatekit_spec import Array

MEASURES = ("effect", "ci_low", "ci_high", "pval")

_ROUNDING = 1e-9


def contrast(values: Array, is_treated: Array, blocks: Array, level: float) -> Array:
    """Return features x `MEASURES` for `values`, samples x features.

    `blocks` holds the other columns of the model, which must span a constant. The effect is NaN
    if the blocks explain the groups, and the rest is NaN if nothing shows how samples vary.
    """
    result = np.full((values.shape[1], len(MEASURES)), np.nan)
    beyond_blocks = np.eye(len(values)) - blocks @ np.linalg.pinv(blocks)
    own = beyond_blocks @ is_treated
    if own @ own < _ROUNDING:
        return result
    weights = own / (own @ own)
    result[:, 0] = effect = weights @ values

    to_residuals = beyond_blocks - np.outer(own, weights)
    counts = np.abs(weights) > _ROUNDING
    room = to_residuals.diagonal()[counts]
    if (room < _ROUNDING).any():  # a sample that the model fits exactly, whatever its value
        return result
    scaled = (weights[counts] / np.sqrt(room))[:, None] * to_residuals[counts]
    error = np.linalg.norm(scaled @ values, axis=0)
    error[error <= _ROUNDING * np.abs(values).max(axis=0)] = np.nan
    gram = scaled @ scaled.T
    freedom = gram.trace() ** 2 / (gram**2).sum()
    margin = error * stdtrit(freedom, (1 + level) / 2)
    pval = 2 * stdtr(freedom, -np.abs(effect) / error)
    result[:, 1:] = np.column_stack([effect - margin, effect + margin, pval])
    return result
