"""Fuzzy memberships χ = XA from Schur vectors X: the rotation A that makes them crispest.

Only the rows of A after the first are free: the first is whatever lifts each column of χ to a
minimum of 0. With a soft minimum there, crispness is smooth and L-BFGS climbs it.
"""

import numpy as np
from scipy.optimize import minimize

from fatekit.numerics.compiled import quiet_blas
from fatekit_spec import Array

# How soft the minimum is in each round, in standard deviations of a membership.
_SOFTNESS = (0.03, 0.005, 0.001)
# Crispness alone can gain by making two states the same. This much of log |det A| prevents it.
_SPREAD = 0.05
_SAMPLE_SIZE = 1000
_LOWEST_CELLS = 30


def weighted_basis(vectors: Array, weights: Array) -> Array:
    """Return a basis of the same space that is orthonormal under `weights` and starts with 1."""
    centered = vectors - weights @ vectors
    variances, axes = np.linalg.eigh(centered.T @ (weights[:, None] * centered))
    # Centring removed the constant, which leaves one axis without variance to hold it.
    variances[0] = 1
    basis: Array = centered @ (axes / np.sqrt(variances))
    basis[:, 0] = 1
    return basis


def simplex_vertices(basis: Array) -> Array:
    """Return one cell for each state: each lies farthest from the span of those before it."""
    vertices = [_squared_lengths(basis).argmax()]
    offsets = basis - basis[vertices[0]]
    distances = _squared_lengths(offsets)
    for _ in range(basis.shape[1] - 1):
        vertices.append(distances.argmax())
        direction = np.linalg.qr(offsets[vertices[1:]].T)[0][:, -1]
        distances -= (offsets @ direction) ** 2
    return np.array(vertices)


def crispest_memberships(basis: Array, vertices: Array) -> Array:
    """Return cells x states, starting from the simplex that `vertices` span."""
    points = basis[:, 1:]
    start = slopes = np.linalg.inv(basis[vertices])[1:]
    # Only cells on the hull can be a minimum, so an even sample and the lowest so far stand in
    # for all of them.
    by_distance = np.argsort(-_squared_lengths(points))
    stride = 1 if len(points) <= 4 * _SAMPLE_SIZE else len(points) // _SAMPLE_SIZE
    active = np.union1d(by_distance[::stride], vertices)
    n_lowest = min(_LOWEST_CELLS, len(points) - 1)
    # A few states converge fully, so rounding errors leave no trace. Many gain little for long.
    steps = 400 if len(vertices) < 10 else 60
    with quiet_blas():
        for softness in _SOFTNESS:
            lowest = np.argpartition(slopes.T @ points.T, n_lowest)[:, :n_lowest]
            active = np.union1d(active, lowest)
            best = minimize(
                _loss,
                slopes.ravel(),
                args=(points[active], softness),
                jac=True,
                method="L-BFGS-B",
                options={"maxiter": steps, "maxcor": 20, "ftol": 1e-15, "gtol": 1e-8},
            )
            slopes = _balanced(best.x.reshape(slopes.shape))
    return max((_lifted(points, start), _lifted(points, slopes)), key=lambda pair: pair[0])[1]


def crispness(memberships: Array, weights: Array) -> float:
    """Return a score from 1 / m, where all cells are alike, to 1, where none is shared."""
    return float((weights @ memberships**2 / (weights @ memberships)).mean())


def _lifted(points: Array, slopes: Array) -> tuple[float, Array]:
    """Shift and scale memberships to be non-negative and sum to 1; return trace(S) - 1 too."""
    memberships = slopes.T @ points.T
    floors = -memberships.min(axis=1)
    score = (_squared_lengths(slopes.T) / floors).sum() / floors.sum()
    return score, ((memberships + floors[:, None]) / floors.sum()).T


def _loss(flat_slopes: Array, points: Array, softness: float) -> tuple[float, Array]:
    """Return 1 - trace(S) - _SPREAD log |det A|, and its gradient."""
    slopes = _balanced(flat_slopes.reshape(points.shape[1], -1))
    variances = _squared_lengths(slopes.T)
    floors, floor_gradients = _soft_floors(points, slopes, softness * np.sqrt(variances))
    total = floors.sum()
    score = (variances / floors).sum() / total
    gradient = (2 * slopes / floors - floor_gradients * (variances / floors**2 + score)) / total

    rotation = np.vstack([floors, slopes]) / total
    inverse = np.linalg.inv(rotation).T
    score += _SPREAD * np.linalg.slogdet(rotation)[1]
    gradient += _SPREAD * (inverse[1:] + floor_gradients * (inverse[0] - len(floors))) / total
    return -score, -_balanced(gradient).ravel()


def _soft_floors(points: Array, slopes: Array, widths: Array) -> tuple[Array, Array]:
    """Return the soft maximum of -points @ slopes for each state, and its gradient."""
    depths = (slopes / -widths).T @ points.T
    deepest = depths.max(axis=1)
    shares = np.exp(np.maximum(depths - deepest[:, None], -40))
    totals = shares.sum(axis=1)
    floors = widths * (deepest + np.log(totals))
    gradients = -(shares @ points).T / totals
    # The widths grow with the slopes too.
    gradients += slopes * (floors - (gradients * slopes).sum(axis=0)) / _squared_lengths(slopes.T)
    return floors, gradients


def _balanced(slopes: Array) -> Array:
    """Make the rows sum to 0, so that every cell's memberships have the same sum."""
    return np.asarray(slopes - slopes.mean(axis=1, keepdims=True))


def _squared_lengths(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
