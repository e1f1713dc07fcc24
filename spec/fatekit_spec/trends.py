"""What a trend fitter reads and returns."""

from collections.abc import Iterable, Sequence
from typing import Self

import attrs
import numpy as np
import pandas as pd
import scipy.sparse

from .arrays import Array, Matrix
from .errors import require, sample_of

OK = "ok"
STATUSES = (OK, "constant", "sparse", "invalid", "failed")

# A time is supported by two cells' worth of weight, within a twentieth of the lineage either way.
SUPPORT_CELLS = 2
SUPPORT_REACH = 0.05


def _as_matrix(values: Matrix) -> Matrix:
    return scipy.sparse.csr_matrix(values) if scipy.sparse.issparse(values) else np.asarray(values)


def _as_tuple(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str, names))


def _as_floats(values: Array) -> Array:
    return np.asarray(values, dtype=np.float64)


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Observations:
    """Expression against time in one lineage.

    The matrices are shared between lineages, so they hold cells that are not `inside` this one.
    """

    values: Matrix = attrs.field(converter=_as_matrix)
    """Cells x genes, dense or CSR."""

    genes: pd.Index = attrs.field(converter=pd.Index)
    time: Array = attrs.field(converter=_as_floats)

    weights: Array = attrs.field(converter=_as_floats)
    """The chance that each cell belongs to the lineage."""

    grid: Array = attrs.field(converter=_as_floats)
    """The rising times at which curves are wanted, from the lineage's start to its end."""

    min_weight: float = 0.0

    counts: Matrix | None = attrs.field(
        default=None, converter=attrs.converters.optional(_as_matrix)
    )
    """The counts behind `values`, where there are any."""

    size_factors: Array = attrs.field(converter=_as_floats)
    """The depth of each cell's counts, as a multiple of a typical cell's."""

    @weights.default
    @size_factors.default
    def _ones(self) -> Array:
        return np.ones(len(self.time))

    @grid.default
    def _whole_span(self) -> Array:
        return np.linspace(np.nanmin(self.time), np.nanmax(self.time), 200)

    def __attrs_post_init__(self) -> None:
        shape = len(self.time), len(self.genes)
        require(
            self.values.shape == shape and (self.counts is None or self.counts.shape == shape),
            f"values and counts must have shape {shape}: a row for each time, a column a gene",
        )
        require(
            self.weights.shape == self.size_factors.shape == self.time.shape,
            "every cell needs a weight and a size factor",
        )
        require((self.weights >= 0).all(), "weights are negative or NaN")
        require((self.size_factors > 0).all(), "size factors must be positive")
        require(len(self.grid) > 1 and (np.diff(self.grid) > 0).all(), "the grid must rise")
        require(self.fit_weights.any(), "no cell within the grid has any weight")

    @property
    def inside(self) -> Array:
        """Whether each cell has a time, and one within the grid."""
        inside: Array = (self.time >= self.grid[0]) & (self.time <= self.grid[-1])
        return inside

    @property
    def fit_weights(self) -> Array:
        """The weights to fit with: at least `min_weight` inside the lineage, and 0 outside."""
        return np.where(self.inside, np.maximum(self.weights, self.min_weight), 0)

    @property
    def supported(self) -> Array:
        """For each time of the grid, whether enough of the lineage's own cells lie near it.

        They must also outweigh what `min_weight` adds.
        """
        reach = SUPPORT_REACH * np.ptp(self.grid)
        edges = np.unique([self.grid - reach, self.grid + reach])
        start, stop = np.searchsorted(edges, [self.grid - reach, self.grid + reach])
        inside = self.inside
        slots = np.searchsorted(edges, self.time[inside])

        def nearby(weights: Array) -> Array:
            below = np.bincount(slots, weights[inside], len(edges)).cumsum()
            return _as_floats(below[stop] - below[start])

        enough = np.maximum(SUPPORT_CELLS, nearby(self.fit_weights) / 2)
        return nearby(self.weights) >= enough

    def __repr__(self) -> str:
        return f"Observations({self.inside.sum():,} cells, {len(self.genes):,} genes)"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Trends:
    """A curve for each gene along one lineage. `mean`, `lower` and `upper` are genes x times."""

    genes: pd.Index
    time: Array
    mean: Array

    lower: Array
    upper: Array
    """A pointwise confidence band for the mean."""

    status: tuple[str, ...] = attrs.field(converter=_as_tuple)
    """For each gene, "ok" or why it has no trend; only "ok" promises finite curves.

    "constant": it does not vary. "sparse": too few cells express it. "invalid": the model cannot
    take its values. "failed": the fit did not converge.
    """

    supported: Array
    """For each time, whether the lineage has enough cells there to trust the curves."""

    def __attrs_post_init__(self) -> None:
        shape = len(self.genes), len(self.time)
        curves = self.lower, self.mean, self.upper
        require(all(c.shape == shape for c in curves), f"the curves must have shape {shape}")
        require(len(self.status) == len(self.genes), "every gene needs a status")
        strays = set(self.status) - set(STATUSES)
        require(not strays, f"the statuses {sample_of(strays)} are not among {STATUSES}")
        require(
            self.supported.shape == self.time.shape and self.supported.dtype == bool,
            "supported must be true or false for every time",
        )
        is_sound = np.isfinite(self.lower) & np.isfinite(self.upper)
        is_sound &= (self.lower <= self.mean) & (self.mean <= self.upper)
        wrong = self.ok & ~is_sound.all(axis=1)
        require(
            not wrong.any(),
            f"{sample_of(self.genes[wrong])} are 'ok' but lack a finite band around the mean",
        )

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """Join the trends of different genes along the same lineage."""
        return attrs.evolve(
            parts[0],
            genes=pd.Index(np.concatenate([part.genes for part in parts])),
            mean=np.vstack([part.mean for part in parts]),
            lower=np.vstack([part.lower for part in parts]),
            upper=np.vstack([part.upper for part in parts]),
            status=[status for part in parts for status in part.status],
        )

    @property
    def ok(self) -> Array:
        """Whether each gene has a trend."""
        return np.array([status == OK for status in self.status], dtype=bool)

    def curves(self) -> pd.DataFrame:
        """Return the means as genes x times."""
        return pd.DataFrame(self.mean, self.genes.rename("gene"), pd.Index(self.time, name="time"))

    def table(self) -> pd.DataFrame:
        """Return one row for each gene and time."""
        genes, times = self.mean.shape
        return pd.DataFrame(
            {
                "gene": pd.Categorical(self.genes).repeat(times),
                "time": np.tile(self.time, genes),
                "mean": self.mean.ravel(),
                "lower": self.lower.ravel(),
                "upper": self.upper.ravel(),
                "supported": np.tile(self.supported, genes),
                "status": pd.Categorical(self.status, STATUSES).repeat(times),
            }
        )

    def __repr__(self) -> str:
        span = f"from {self.time[0]:.3g} to {self.time[-1]:.3g}"
        return f"Trends({len(self.genes):,} genes, {self.ok.sum():,} ok, {span})"
