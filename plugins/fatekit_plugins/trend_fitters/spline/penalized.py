"""Penalised least squares for many genes: the choice of smoothness, and the uncertainty.

A gene's problem is (gram + smoothing x penalty) β = score. Its `meat` is the covariance of its
score. Arrays have genes on the first axis, and a gram that all genes share has length one there.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fatekit.numerics.regression import outer_products
from fatekit_spec import Array

# Weights for the penalty, once it is scaled to the gram: from no smoothing to a straight line.
LADDER = np.logspace(-6, 5, 45)

_UNPENALIZED = 2  # level and slope
_RIDGE = 1e-13  # keeps the slope defined when all cells share one time


class Fit(NamedTuple):
    status: Array
    levels: Array
    """Every gene's status and weighted mean."""

    coefficients: Array
    covariance: Array
    """For the genes that are "ok"."""

    def bands(self, design: Array, confidence_level: float) -> Array:
        """Return the lower bounds, curves and upper bounds at the rows of `design`."""
        curves = self.coefficients @ design.T
        variance = self.covariance.reshape(-1, design.shape[1] ** 2) @ outer_products(design).T
        margin = ndtri((1 + confidence_level) / 2) * np.sqrt(np.maximum(variance, 0))
        return np.array([curves - margin, curves, curves + margin])


def trace(matrices: Array) -> Array:
    return np.asarray(np.trace(matrices, axis1=-2, axis2=-1))


def penalized(gram: Array, penalty: Array, smoothing: Array) -> Array:
    """Return each gene's gram + smoothing x penalty."""
    ridge = _RIDGE * trace(gram)[:, None, None] * np.eye(len(penalty))
    system: Array = gram + smoothing[:, None, None] * penalty + ridge
    return system


def noise_scale(gram: Array, meat: Array, penalty: Array) -> Array:
    """Return the factor by which each gene's meat exceeds its gram, averaged over directions."""
    inverse = np.linalg.inv(penalized(gram, penalty, LADDER[0] * trace(gram) / trace(penalty)))
    scale: Array = (inverse * meat).sum(axis=(1, 2)) / (inverse * gram).sum(axis=(1, 2))
    return np.maximum(scale, np.finfo(np.float32).tiny)


def choose_smoothing(gram: Array, score: Array, scale: Array, penalty: Array) -> Array:
    """Return each gene's least weight within one standard error of the best by REML.

    The best itself often flattens a weak trend to a line, with a band that misses the truth.
    In the axes that make both gram and penalty diagonal, a candidate costs only a sum.
    """
    unit = trace(gram) / trace(penalty)
    whitening = np.linalg.inv(np.linalg.cholesky(penalized(gram, penalty, unit)))
    shares, axes = np.linalg.eigh(whitening @ gram @ whitening.mT)
    shares = shares[:, :-_UNPENALIZED].clip(0, 1)
    signal = ((axes.mT @ whitening) @ score[:, :, None])[:, :-_UNPENALIZED, 0] ** 2 / scale[:, None]

    def deviance(weight: float) -> Array:
        precision = shares + weight * (1 - shares)
        return np.asarray((np.log(precision / weight) - signal / precision).sum(axis=1))

    deviances = np.array([deviance(weight) for weight in LADDER])
    is_plausible = deviances <= deviances.min(axis=0) + 1
    return np.asarray(unit * LADDER[is_plausible.argmax(axis=0)])


def sandwich(inverse: Array, meat: Array, penalty: Array, stiffness: Array) -> Array:
    """Return the covariance of the coefficients, with the expected bias of smoothing added.

    `inverse` is that of `penalized`, and `stiffness` is smoothing x `noise_scale`.
    """
    covariance: Array = inverse @ (meat + stiffness[:, None, None] * penalty) @ inverse
    return covariance
