"""Unbalanced entropic optimal transport between two clouds of points, a few rows at a time.

The coupling is a_i b_j exp(f_i + g_j - C_ij / ε), for masses a and b and the squared distance C
in units of its mean. Only the potential g is kept: f follows from it, and cancels in a row.
"""

from collections.abc import Iterator

import attrs
import numpy as np
import scipy.sparse
from scipy.spatial import KDTree
from scipy.special import logsumexp

from fatekit.numerics.compiled import in_parallel, quiet_blas
from fatekit_spec import Array, Sparse

TOLERANCE = 1e-4
"""The mean relative error in the mass that the target's points receive."""

MOST_SWEEPS = 1000
REMEMBERED_SWEEPS = 10
BLOCK_ENTRIES = 2**19
LEAST_EXPONENT = np.float32(-50)  # keeps clear of denormal numbers, which are slow
LEAST_SHARE = 1e-6  # a rarer way out would only slow the solvers down
GOLDEN_RATIO = (5**0.5 - 1) / 2


def _to_total_one(log_mass: Array) -> Array:
    shifted: Array = log_mass - logsumexp(log_mass)
    return shifted


@attrs.frozen(eq=False)
class Cloud:
    points: Array
    log_mass: Array = attrs.field(converter=_to_total_one)
    penalty: float
    """The weight of the KL divergence between these masses and the coupling's marginal."""


def spatial_order(points: Array) -> Array:
    """Return an order that keeps near points together, whatever order they came in."""
    by_value = np.lexsort(points.T)
    order: Array = by_value[KDTree(points[by_value], leafsize=4).indices]
    return order


def transport(source: Cloud, target: Cloud, epsilon: float, count: int) -> tuple[Sparse, bool]:
    """Return up to `count` transitions for each source point, and whether the solver converged.

    A row sums to the share of the point's mass that is transported, up to 1.
    """
    coupling = _Coupling(source, target, epsilon)
    with quiet_blas():
        potential, converged = coupling.solve()
        sent = scipy.sparse.diags(coupling.shares_sent(potential))
        return sent @ coupling.transitions(potential, count), converged


class _Coupling:
    def __init__(self, source: Cloud, target: Cloud, epsilon: float) -> None:
        self.source, self.target = source, target
        self.source_firmness = source.penalty / (source.penalty + epsilon)
        self.target_firmness = target.penalty / (target.penalty + epsilon)

        center = target.points.mean(axis=0, dtype=float)
        x, y = source.points - center, target.points - center
        x_squares, y_squares = (x**2).sum(axis=1), (y**2).sum(axis=1)
        unit = epsilon * (x_squares.mean() + y_squares.mean()) or 1
        # -C / ε as one matrix product, with a last row that will take the potential too.
        self._left = np.column_stack([x, x_squares, np.ones(len(x))]).astype(np.float32)
        self._right = np.vstack([2 * y.T, -np.ones(len(y)), -y_squares]) / unit

    def solve(self) -> tuple[Array, bool]:
        """Return the potential and whether it converged, by Sinkhorn with Anderson mixing."""
        target_mass = np.exp(self.target.log_mass)
        potential, least_error = np.zeros(len(target_mass)), np.inf
        updates: list[Array] = []
        residuals: list[Array] = []
        for _ in range(MOST_SWEEPS):
            update = self._sweep(potential)
            residual = update - potential
            error = float(target_mass @ np.abs(residual))
            if error < TOLERANCE:
                return update, True
            if error > 2 * least_error and len(updates) > 1:
                # The extrapolation overshot: go back to the last plain step, and start afresh.
                potential, updates, residuals, least_error = updates[-1], [], [], np.inf
                continue
            least_error = min(error, least_error)
            updates = [*updates[-REMEMBERED_SWEEPS:], update]
            residuals = [*residuals[-REMEMBERED_SWEEPS:], residual]
            mixture = np.linalg.lstsq(np.diff(residuals, axis=0).T, residual, rcond=1e-6)[0]
            potential = update - mixture @ np.diff(updates, axis=0)
        return update, False

    def shares_sent(self, potential: Array) -> Array:
        """Return what each source point sends over its mass, up to 1, if 1 is sent in all."""
        blocks = self._blocks(0, len(self.source.points), potential)
        log_totals = np.concatenate([np.log(odds.sum(axis=1)) + peaks for _, odds, peaks in blocks])
        log_sent = _to_total_one(self.source.log_mass + (1 - self.source_firmness) * log_totals)
        shares: Array = np.exp(np.clip(log_sent - self.source.log_mass, np.log(LEAST_SHARE), 0))
        return shares

    def transitions(self, potential: Array, count: int) -> Sparse:
        """Return the coupling with rows that sum to 1, and at most `count` entries in each.

        Longer rows are cut at evenly spaced quantiles. Keeping their largest entries instead
        would drop the tails, and leave most of the target without ancestors.
        """
        shape = len(self.source.points), len(potential)
        if shape[1] <= count:
            odds = np.vstack([odds for _, odds, _ in self._blocks(0, shape[0], potential)])
            return Sparse(odds / odds.sum(axis=1, keepdims=True, dtype=float))

        picks = np.empty((shape[0], count), np.int32)

        def pick(start: int, stop: int) -> None:
            for rows, odds, _ in self._blocks(start, stop, potential):
                for row, cumulative in enumerate(odds.cumsum(axis=1, dtype=float), rows.start):
                    # Each row has its own offset, so that neighbours' rounding errors cancel.
                    quantiles = (np.arange(count) + (row + 1) * GOLDEN_RATIO % 1) / count
                    picks[row] = cumulative.searchsorted(quantiles * cumulative[-1])

        in_parallel(pick, shape[0])
        indptr = np.arange(shape[0] + 1) * count
        return Sparse((np.full(picks.size, 1 / count), picks.ravel(), indptr), shape)

    def _sweep(self, potential: Array) -> Array:
        """Update f and then g, in one pass over the coupling."""

        def log_received(start: int, stop: int) -> Array:
            received, log_unit = np.zeros(len(potential)), -np.inf
            for rows, odds, peaks in self._blocks(start, stop, potential):
                totals = odds.sum(axis=1)
                log_totals = np.log(totals, dtype=float) + peaks
                log_sent = self.source.log_mass[rows] + (1 - self.source_firmness) * log_totals
                if (largest := log_sent.max()) > log_unit:
                    received, log_unit = received * np.exp(log_unit - largest), largest
                received += (np.exp(log_sent - log_unit) / totals).astype(np.float32) @ odds
            logs: Array = np.log(received) + log_unit
            return logs

        shares = in_parallel(log_received, len(self.source.points))
        surplus = np.logaddexp.reduce(shares) - self.target.log_mass
        update: Array = self.target_firmness * (potential - surplus)
        # A constant changes no transition, and is the slowest part to converge.
        update -= update.mean()
        return update

    def _blocks(
        self, start: int, stop: int, potential: Array
    ) -> Iterator[tuple[slice, Array, Array]]:
        """Yield rows, their b_j exp(g_j - C_ij / ε) over its peak, and the log of that peak."""
        right = self._right.astype(np.float32)
        right[-1] += potential + self.target.log_mass
        height = max(16, BLOCK_ENTRIES // len(potential))
        for first in range(start, stop, height):
            rows = slice(first, min(first + height, stop))
            exponents = self._left[rows] @ right
            peaks = exponents.max(axis=1)
            exponents -= peaks[:, None]
            np.maximum(exponents, LEAST_EXPONENT, out=exponents)
            yield rows, np.exp(exponents, out=exponents), peaks
