"""Correlations and ranks, on plain arrays."""

import numpy as np
import numpy.typing as npt
import pandas as pd

from fatekit_spec import Array


def cosines(first: Array, second: Array) -> Array:
    """Return the cosine of each pair of rows; 0 where either has no length."""
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return np.asarray((first * second).sum(axis=-1) / np.where(lengths > 0, lengths, 1))


def correlations(first: Array, second: Array) -> Array:
    """Return Pearson's correlation of each pair of rows; 0 where either is constant."""
    return cosines(_centred(first), _centred(second))


def _centred(rows: Array) -> Array:
    shifted = rows - rows[..., :1]  # Leaves a constant row exactly zero.
    return np.asarray(shifted - shifted.mean(axis=-1, keepdims=True))


def ranks(values: npt.ArrayLike) -> Array:
    """Return ranks from 1. Ties share their mean rank, and NaN takes the middle one."""
    ranked = pd.Series(np.asarray(values, float)).rank()
    return ranked.fillna((ranked.count() + 1) / 2).to_numpy()


def spearman(first: npt.ArrayLike, second: npt.ArrayLike) -> float:
    return float(correlations(ranks(first), ranks(second)))


def area_under_roc(scores: npt.ArrayLike, is_positive: Array) -> float:
    """Return the chance that a positive outscores a negative."""
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    wins = ranks(scores)[is_positive].sum() - positives * (positives + 1) / 2
    return float(wins / (positives * negatives))
