"""What pseudotimes on a graph share: the part that the root reaches, and the range of times."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

import fatekit_spec as spec
from fatekit_spec import Array, Sparse


def times_from_roots(
    measure: Callable[[Sparse, Array], Array],
    graph: Sparse,
    roots: Array,
    cells: pd.Index,
    context: spec.Context,
) -> Array:
    """Call `measure(graph, roots)` on the component with the most roots, and scale to [0, 1]."""
    if not len(roots):
        raise spec.DataError("The root holds no cell. Set root to a cluster or a cell.")
    # In a symmetric graph the strong components are the components, and need no transpose.
    count, component = connected_components(graph, connection="strong")
    votes = np.bincount(component[roots], minlength=count)
    reached = component == np.lexsort((np.bincount(component), votes))[-1]
    if not reached.all():
        context.warn(
            f"The graph does not connect the cells {spec.sample_of(cells[~reached])} to the root, "
            "so they have no pseudotime. More neighbours may join them."
        )
        graph = graph[reached][:, reached]
        roots = np.flatnonzero(np.isin(np.flatnonzero(reached), roots))

    times = np.where(reached, 0.0, np.nan)
    if reached.sum() > 1:
        measured = measure(graph, roots)
        times[reached] = (measured - measured.min()) / np.ptp(measured)
    return times
