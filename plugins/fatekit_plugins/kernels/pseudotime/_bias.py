"""New weights for the stored edges of a graph, given times. A NaN time is never in the past."""

import numpy as np

from fatekit.numerics.compiled import in_parallel, jit
from fatekit_spec import Array, Sparse

MOST_KEPT = 30


def soft_bias(graph: Sparse, times: Array, steepness: float, nu: float) -> Array:
    """Shrink edges into the past along a generalised logistic curve."""
    times = times / (np.nanmax(times) - np.nanmin(times))
    gone_back = np.repeat(times, np.diff(graph.indptr))
    gone_back -= times[graph.indices]
    past = np.flatnonzero(gone_back > 0)
    weights: Array = graph.data.astype(float)
    weights[past] *= 2 * (1 + np.exp(np.minimum(steepness * gone_back[past], 700))) ** (-1 / nu)
    return weights


def hard_bias(graph: Sparse, times: Array, keep_fraction: float) -> Array:
    """Remove edges into the past, but for each cell's strongest."""
    weights: Array = graph.data.astype(float)
    n_kept = np.minimum(np.diff(graph.indptr) * keep_fraction, MOST_KEPT).astype(int)
    in_parallel(_remove_past, len(times), graph.indptr, graph.indices, times, n_kept, weights)
    return weights


@jit
def _remove_past(
    start: int, stop: int, indptr: Array, indices: Array, times: Array, n_kept: Array, out: Array
) -> None:
    for cell in range(start, stop):
        first, last = indptr[cell], indptr[cell + 1]
        weights, ends = out[first:last].copy(), times[indices[first:last]]
        for k in range(len(weights)):
            if ends[k] < times[cell]:
                # Of two equal edges the later ranks first, so the order of cells plays no part.
                rank = 0
                for j in range(len(weights)):
                    is_tied = weights[j] == weights[k]
                    rank += (weights[j] > weights[k]) | (is_tied & (ends[j] > ends[k]))
                if rank >= n_kept[cell]:
                    out[first + k] = 0
