"""What the built-in fitters do alike: choose the values to fit, and assemble the result."""

import numpy as np
import scipy.sparse

import fatekit_spec as spec
from fatekit.numerics.regression import Design
from fatekit.numerics.splines import Basis
from fatekit_spec import Array, Matrix


def has_counts(observations: spec.Observations, family: str, context: spec.Context) -> bool:
    """Whether a family for counts can be used. If not, tell the user."""
    if observations.counts is None:
        context.warn(
            f"{spec.sample_of(observations.genes)} are not counts, so they were fitted with "
            f"normal errors instead of the family {family!r}."
        )
    return observations.counts is not None


def has_negatives(counts: Matrix) -> Array:
    """Whether each gene has a value below zero."""
    if scipy.sparse.issparse(counts):
        counts = scipy.sparse.csr_matrix(counts)
        return np.bincount(counts.indices[counts.data < 0], minlength=counts.shape[1]) > 0
    return np.asarray(counts.min(axis=0) < 0)


def spline_design(
    observations: spec.Observations, size: int, *, even: bool
) -> tuple[Basis, Design]:
    """Return splines over the lineage, and their values in its cells, binned by knot interval."""
    basis = Basis.even(observations.grid[0], observations.grid[-1], size)
    weights = observations.fit_weights
    cells = np.flatnonzero(weights)
    time = observations.time[cells]
    if not even:
        basis = basis.following(time, weights[cells])
    return basis, Design(cells, basis.design(time), weights[cells], basis.intervals(time))


def assemble(
    observations: spec.Observations, status: Array, levels: Array, bands: Array
) -> spec.Trends:
    """Return trends from the lower, mean and upper `bands` of the genes whose status is "ok".

    A constant or sparse gene is drawn flat at its mean level, without a band.
    """
    lower, mean, upper = curves = np.full((3, len(status), len(observations.grid)), np.nan)
    curves[:, status == "ok"] = bands
    has_failed = (status == "ok") & ~np.isfinite(curves).all(axis=(0, 2))
    curves[:, has_failed] = np.nan
    is_flat = np.isin(status, ["constant", "sparse"])
    mean[is_flat] = levels[is_flat, None]
    return spec.Trends(
        genes=observations.genes,
        time=observations.grid,
        mean=mean,
        lower=lower,
        upper=upper,
        status=np.where(has_failed, "failed", status),
        supported=observations.supported,
    )
