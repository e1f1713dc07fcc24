"""The time points of an experiment, and the chain that is pieced together from them."""

from collections.abc import Iterable
from math import isqrt

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.connectivities import umap_connectivities
from fatekit.numerics.density import density_normalized
from fatekit.numerics.knn import nearest_neighbors
from fatekit_spec import Array, Sparse

from ...times import read_times

FEW_CELLS = 100


def read_course(adata: AnnData, key: str) -> dict[float, Array]:
    """Return the positions of the cells of each time point, earliest first."""
    times = read_times(adata, key)
    if (timeless := np.isnan(times)).any():
        cells = spec.sample_of(adata.obs_names[timeless])
        raise spec.DataError(f"The cells {cells} have no time in obs/{key}. Remove them.")
    distinct = np.unique(times)
    if len(distinct) == 1:
        raise spec.DataError(f"obs/{key} holds one time point, and transport needs two or more.")
    if len(distinct) > len(times) / 2:
        raise spec.DataError(
            f"obs/{key} holds {len(distinct)} different times for {len(times)} cells, so they are "
            "not the time points of an experiment. Bin them, or use the kernel 'pseudotime'."
        )
    return {float(time): np.flatnonzero(times == time) for time in distinct}


def without_bottlenecks(course: dict[float, Array], context: spec.Context) -> dict[float, Array]:
    """Pool a time point with the one before if it has few cells, and under a tenth as many.

    Every lineage would have to pass through those few, and most would be lost.
    """
    (before, first_cells), *later = course.items()
    pooled = {before: first_cells}
    for time, cells in later:
        if len(cells) < min(FEW_CELLS, len(pooled[before]) / 10):
            context.warn(
                f"Time {time:g} has too few cells ({len(cells)}) to carry every lineage, "
                f"so they are pooled with those of time {before:g}."
            )
            pooled[before] = np.concatenate([pooled[before], cells])
        else:
            pooled[time], before = cells, time
    if len(pooled) == 1:
        raise spec.DataError("Only the first time point has enough cells for transport.")
    return pooled


def read_growth(adata: AnnData, key: str | None) -> Array:
    if key is None:
        return np.ones(adata.n_obs)
    rates: Array = pd.to_numeric(adata.obs[key], errors="coerce").to_numpy(
        dtype=float, na_value=np.nan
    )
    if (wrong := ~(np.isfinite(rates) & (rates > 0))).any():
        raise spec.DataError(
            f"obs/{key} is not a positive number in the cells "
            f"{spec.sample_of(adata.obs_names[wrong])}. A growth rate of 1 means no growth."
        )
    return rates


def assemble(blocks: Iterable[tuple[Array, Array, Sparse]], n_cells: int) -> Sparse:
    """Place each (rows, columns, block) in a cells x cells matrix."""
    entries = [(rows, columns, block.tocoo()) for rows, columns, block in blocks]
    data = np.concatenate([block.data for _, _, block in entries])
    row = np.concatenate([rows[block.row] for rows, _, block in entries])
    column = np.concatenate([columns[block.col] for _, columns, block in entries])
    return Sparse((data, (row, column)), (n_cells, n_cells))


def within_time_points(points: Array, course: dict[float, Array], n_neighbors: int) -> Sparse:
    """Connect the cells of each time point, by a graph of its own."""
    blocks = []
    for cells in course.values():
        if len(cells) > 1:
            # In a small sample, a neighbourhood of full size would span several cell types.
            count = min(n_neighbors - 1, isqrt(len(cells)) + 1)
            graph = umap_connectivities(*nearest_neighbors(points[cells], count))
            blocks.append((cells, cells, graph))
    graph = assemble(blocks, len(points))
    return density_normalized(graph, graph)


def mix(onward: Sparse, within: Sparse, within_weight: float) -> Sparse:
    """Weigh the two kinds of move. What a row of `onward` lacks to 1 also stays within."""
    leaving = (1 - within_weight) * onward
    staying = np.maximum(1 - leaving @ np.ones(leaving.shape[1]), 0)
    return leaving + rows_summing_to(staying, within)


def rows_summing_to(totals: Array | float, weights: Sparse) -> Sparse:
    sums = weights @ np.ones(weights.shape[1])
    return scipy.sparse.diags(totals / np.where(sums > 0, sums, 1)) @ weights
