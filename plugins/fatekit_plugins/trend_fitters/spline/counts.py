"""Splines for counts: a cell of size factor s expects s exp(f(t)) of them.

The Poisson likelihood needs only Σ w y x from the counts, and Σ w s exp(f(t)) from the cells,
which a few quadrature nodes give to rounding. So iterating costs nothing for each cell.

The negative binomial weights a cell by 1 / (1 + dispersion x mean). That weight is held constant
within bins of similar time and depth, which leaves the same sums sufficient.
"""

from typing import NamedTuple

import numpy as np

from fatekit.numerics.groups import per_unit
from fatekit.numerics.regression import Design, Sums, outer_products, screen, weighted_sums
from fatekit.numerics.splines import Basis
from fatekit_spec import Array, Matrix

from .._shared import has_negatives
from .penalized import Fit, choose_smoothing, noise_scale, penalized, sandwich

_DEPTH_CLASSES = 3
_NODES = 6  # a bin; exact for polynomials up to degree 11
_SMOOTHING_ROUNDS = 3
_MOST_STEPS = 100
_LONGEST_STEP = 3.0  # in log expression
_WIDEST_BAND = 2.0  # in log expression; past this, the likelihood is far from quadratic
_TOLERANCE = 1e-4  # Newton's next step would be about the square of this


class Nodes(NamedTuple):
    """Stand-ins for the cells: `_NODES` in each bin."""

    columns: Array

    exposure: Array
    """The Σ w s that each stands for."""

    def rates(self, coefficients: Array) -> Array:
        """Return exp(f) as genes x nodes."""
        rates: Array = np.exp(coefficients @ self.columns.T)
        return rates

    def grams(self, weights: Array) -> Array:
        """Return each gene's Σ weight x xᵀ over the nodes."""
        size = self.columns.shape[1]
        return (weights @ outer_products(self.columns)).reshape(-1, size, size)


def fit_counts(
    counts: Matrix,
    design: Design,
    basis: Basis,
    time: Array,
    sizes: Array,
    smoothing: float | None,
    *,
    overdispersed: bool,
) -> Fit:
    """Fit every gene. `time` and `sizes` belong to the cells of `design`."""
    design = _split_by_depth(design, sizes)
    w, penalty = design.weights, basis.penalty
    sums = weighted_sums(counts, design, w / sizes)
    status = np.where(has_negatives(counts), "invalid", screen(sums, w / sizes))
    levels = sums.cross.sum(axis=(1, 2)) / (w @ sizes)
    sums = sums.of(status == "ok")
    nodes = _nodes(design, basis, time, w * sizes)

    def at_nodes(values: Array) -> Array:
        """Give each node the mean of its bin's values, weighted by exposure."""
        return (design.totals(w * sizes * values) / design.totals(w * sizes)).repeat(_NODES)

    coefficients = np.log(levels[status == "ok", None]).repeat(basis.size, axis=1)
    weights = np.full(len(coefficients), smoothing or w @ w / w.sum())
    score, exposure = sums.cross.sum(axis=1), np.tile(nodes.exposure, (len(coefficients), 1))
    coefficients, _ = _maximize(coefficients, score, exposure, nodes, penalty, weights)

    dispersion, damping = np.zeros((len(score), 1)), np.ones_like(exposure)
    if overdispersed:
        rates = nodes.rates(coefficients)
        dispersion = _dispersion(sums, rates, nodes)
        bin_means = _bin_totals(rates * exposure) / design.totals(w)
        bin_damping = 1 / (1 + dispersion * bin_means)
        score = np.einsum("gb,gbj->gj", bin_damping, sums.cross)
        damping = bin_damping.repeat(_NODES, axis=1)
        exposure *= damping

    def gram_and_meat() -> tuple[Array, Array]:
        rates = nodes.rates(coefficients)
        noise = damping * (at_nodes(w) + dispersion * rates * at_nodes(w * sizes))
        return nodes.grams(exposure * rates), nodes.grams(exposure * rates * noise)

    for _ in range(1 if smoothing else _SMOOTHING_ROUNDS):
        if smoothing is None:
            gram, meat = gram_and_meat()
            # The least-squares problem that agrees with the likelihood at the current fit.
            gradient = score - (exposure * nodes.rates(coefficients)) @ nodes.columns
            working = gradient + np.einsum("gij,gj->gi", gram, coefficients)
            weights = choose_smoothing(gram, working, noise_scale(gram, meat, penalty), penalty)
        coefficients, unsettled = _maximize(coefficients, score, exposure, nodes, penalty, weights)

    gram, meat = gram_and_meat()
    inverse = np.linalg.inv(penalized(gram, penalty, weights))
    covariance = sandwich(inverse, meat, penalty, weights * noise_scale(gram, meat, penalty))
    coefficients[unsettled] = np.nan
    return Fit(status, levels, coefficients, covariance)


def count_bands(fit: Fit, on_grid: Array, level: float, design: Design, sizes: Array) -> Array:
    """Return the lower bounds, curves and upper bounds as counts.

    Where a gene is off, its logarithm is unknown and the band would explode. But no counts from an
    exposure E put the rate below -log(1 - level) / E, the "rule of three".
    """
    lower, curves, upper = fit.bands(on_grid, level)
    w = design.weights
    exposure = per_unit(((w * sizes) @ design.columns) ** 2, (w**2 * sizes) @ design.columns)
    with np.errstate(divide="ignore", over="ignore"):
        ceiling = np.exp(curves + _WIDEST_BAND) - np.log1p(-level) / (on_grid @ exposure)
        return np.array([np.exp(lower), np.exp(curves), np.minimum(np.exp(upper), ceiling)])


def _split_by_depth(design: Design, sizes: Array) -> Design:
    """Divide each bin into classes of depth, and drop the empty bins."""
    edges = np.quantile(sizes, np.arange(1, _DEPTH_CLASSES) / _DEPTH_CLASSES)
    bins = design.bins * _DEPTH_CLASSES + np.searchsorted(edges, sizes)
    return design._replace(bins=np.unique(bins, return_inverse=True)[1])


def _nodes(design: Design, basis: Basis, time: Array, exposure: Array) -> Nodes:
    rules = [_gauss_rule(time[own], exposure[own]) for own in design.members()]
    points, weights = np.hstack(rules)
    return Nodes(basis.design(points), weights)


def _gauss_rule(points: Array, weights: Array) -> Array:
    """Return `_NODES` points and positive weights with the same low moments (Golub and Welsch)."""
    if len(points) <= _NODES:
        spare = 0, _NODES - len(points)
        return np.array([np.pad(points, spare, "edge"), np.pad(weights, spare)])
    offsets, roots = points - points.mean(), np.sqrt(weights)
    powers = np.vander(per_unit(offsets, np.ptp(offsets)), _NODES, increasing=True)
    polynomials = np.linalg.qr(roots[:, None] * powers).Q
    nodes, axes = np.linalg.eigh(polynomials.T @ (offsets[:, None] * polynomials))
    return np.array([nodes + points.mean(), (roots @ polynomials @ axes) ** 2])


def _bin_totals(at_nodes: Array) -> Array:
    return np.add.reduceat(at_nodes, np.arange(0, at_nodes.shape[1], _NODES), axis=1)


def _dispersion(sums: Sums, rates: Array, nodes: Nodes) -> Array:
    """Estimate it from E[y (y - 1)] = (1 + dispersion) mean², summed with the weights w / s."""
    pairs = sums.noise_squares.sum(axis=1) - sums.noise_cross.sum(axis=(1, 2))
    dispersion: Array = np.maximum(pairs / (rates**2 @ nodes.exposure) - 1, 0)
    return dispersion[:, None]


def _maximize(
    start: Array, score: Array, exposure: Array, nodes: Nodes, penalty: Array, smoothing: Array
) -> tuple[Array, Array]:
    """Maximise the penalised likelihood. Return the coefficients, and the unsettled genes."""
    coefficients, active = start.copy(), np.arange(len(start))
    for _ in range(_MOST_STEPS):
        current = coefficients[active]
        expected = exposure[active] * nodes.rates(current)
        gradient = score[active] - expected @ nodes.columns
        gradient -= smoothing[active, None] * (current @ penalty)
        hessian = penalized(nodes.grams(expected), penalty, smoothing[active])
        step = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        length = np.abs(step @ nodes.columns.T).max(axis=1)
        coefficients[active] += step / np.maximum(1, length / _LONGEST_STEP)[:, None]
        active = active[length > _TOLERANCE]
        if not len(active):
            break
    return coefficients, active
