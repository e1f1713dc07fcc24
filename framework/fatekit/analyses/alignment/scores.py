"""How each gene differs between two data sets, along each lineage that they share."""

from typing import TypeAlias

import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit.numerics.groups import per_unit, standardized
from fatekit.numerics.profiles import GRID_SIZE, Profiles, interpolated, smooth_profiles
from fatekit.numerics.warping import cells_in_order, column_distances, require_few_pairs
from fatekit_spec import Array
from fatekit_spec.alignment import Warping

from .matching import PARTNER

GeneScores: TypeAlias = tuple[pd.DataFrame, dict[str, tuple[pd.DataFrame, pd.DataFrame]]]

MAX_SHIFT = 0.3
"""The largest difference of timing that is looked for, as a share of the lineage."""

LEAST_TREND, TREND_ERRORS = 0.05, 3
"""A gene rises or falls if its correlation with time is this large, and this many errors."""

GENES_AT_ONCE = 256

GROUPS = np.array(
    [
        ["both_down", "first_only", "opposite"],
        ["second_only", "flat", "second_only"],
        ["opposite", "first_only", "both_up"],
    ]
)
"""By the direction in the first (rows) and the second (columns): down, neither, up."""


def compare_genes(
    first: spec.Side, second: spec.Side, alignment: spec.Alignment, min_cells: int, *, by_cell: bool
) -> GeneScores:
    """Return a row for each lineage and gene, and both sides' profiles on each lineage."""
    genes = first.adata.var_names.rename("gene")
    tables, curves = {}, {}
    for lineage, warping in alignment.warpings.items():
        times = _shared_stretch(warping)
        if min(own.nunique() for own in times) < 2:
            continue
        one = smooth_profiles(first.adata.X, times[0].to_numpy())
        other = smooth_profiles(second.adata.X, times[1].to_numpy())
        values = one.values, interpolated(one.times, other.times, other.values)
        if by_cell:
            distance = _cell_distances(first, second, warping)
        else:
            distance = column_distances(*map(standardized, values))
        columns = {PARTNER: second.adata.var[PARTNER].to_numpy(), "distance": distance}
        columns |= _differences(*values, one.times) | _grouping(one, other, min_cells)
        tables[lineage] = pd.DataFrame(columns, genes)
        grid = pd.Index(one.times, name="time")
        frames = [pd.DataFrame(own, grid, genes, dtype=np.float32) for own in values]
        curves[lineage] = frames[0], frames[1]
    if not tables:
        return pd.DataFrame(), curves
    table = pd.concat(tables, names=["lineage"]).reset_index()
    table.loc[table["status"] != "ok", ["distance", "shape", "timing"]] = np.nan
    is_alone = ~table.duplicated(["gene", "group"], keep=False)
    table["specific"] = is_alone & (table["group"] != "flat") & (len(tables) > 1)
    return table, curves


def _shared_stretch(warping: Warping) -> list[pd.Series]:
    start, end = warping.path[[0, -1], 0]
    aligned = map(warping.aligned_times, (0, 1))
    return [times.where(times.between(start, end)) for times in aligned]


def _differences(first: Array, second: Array, times: Array) -> dict[str, Array]:
    """Take apart level, timing and shape: each is what is left once the earlier are removed."""
    reach = round(MAX_SHIFT * GRID_SIZE)
    shifts = np.array(sorted(range(-reach, reach + 1), key=abs))  # A tie goes to the least.
    points = np.arange(GRID_SIZE)
    template, held = (
        standardized(first),
        np.pad(standardized(second), [(reach,) * 2, (0, 0)], "edge"),
    )
    correlations = np.empty((len(shifts), first.shape[1]))
    for row, shift in enumerate(shifts):
        moved = held[reach + shift : reach + shift + GRID_SIZE]
        spread = np.einsum("tg,tg->g", moved, moved) / GRID_SIZE - moved.mean(axis=0) ** 2
        products = np.einsum("tg,tg->g", template, moved) / GRID_SIZE
        correlations[row] = per_unit(products, np.sqrt(np.where(spread > 1e-9, spread, 0)))
    # A shift can only bring like shapes together; it must not explain opposite ones away.
    best = np.where(correlations.max(axis=0) > 0, correlations.argmax(axis=0), 0)
    # The grid is uneven, so a shift is turned into time where the gene changes.
    change = np.abs(np.gradient(template, axis=0))
    delays = times[np.clip(points[:, None] + shifts[best], 0, GRID_SIZE - 1)] - times[:, None]
    return {
        "level": (second - first).mean(axis=0),
        "shape": (1 - correlations[best, np.arange(len(best))]).clip(0, 2),
        "timing": per_unit((change * delays).sum(axis=0), change.sum(axis=0)),
    }


def _grouping(first: Profiles, second: Profiles, min_cells: int) -> dict[str, Array]:
    """Group genes by the signs of their slopes, as the CAPITAL paper does."""
    totals = first.totals, second.totals
    trends = [_trend(first), _trend(second)]
    is_seen = [total.detected >= min_cells for total in totals]
    directions = []
    for trend, seen, total in zip(trends, is_seen, totals, strict=True):
        least = max(LEAST_TREND, TREND_ERRORS / np.sqrt(total.sizes.sum()))
        directions.append(1 + np.sign(trend).astype(int) * (seen & (np.abs(trend) >= least)))
    is_constant = (totals[0].deviation == 0) | (totals[1].deviation == 0)
    return {
        "trend_first": trends[0],
        "trend_second": trends[1],
        "group": GROUPS[directions[0], directions[1]],
        "cells_first": totals[0].detected.astype(int),
        "cells_second": totals[1].detected.astype(int),
        "status": np.select(
            [~(is_seen[0] & is_seen[1]), is_constant], ["low_support", "constant"], "ok"
        ),
    }


def _trend(profiles: Profiles) -> Array:
    """Return each gene's correlation, over the cells, with their place on the grid."""
    totals = profiles.totals
    places = np.arange(GRID_SIZE) - np.average(np.arange(GRID_SIZE), weights=totals.sizes)
    spread = np.sqrt(np.average(places**2, weights=totals.sizes))
    return per_unit(places @ totals.sums / totals.sizes.sum(), spread * totals.deviation)


def _cell_distances(first: spec.Side, second: spec.Side, warping: Warping) -> Array:
    require_few_pairs(*warping.times)
    ordered = [
        side.adata.X[cells_in_order(times)].tocsc().astype(float)
        for side, times in zip((first, second), warping.times, strict=True)
    ]
    chunks = (slice(at, at + GENES_AT_ONCE) for at in range(0, first.adata.n_vars, GENES_AT_ONCE))
    return np.concatenate(
        [column_distances(*(standardized(x[:, c].toarray()) for x in ordered)) for c in chunks]
    )
