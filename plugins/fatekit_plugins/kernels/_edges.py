"""From weights on the edges of a graph to a chain."""

import attrs
import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit_spec import Array, Sparse


def with_weights(graph: Sparse, weights: Array) -> Sparse:
    """Return the graph with one new weight for each stored edge; zero removes the edge."""
    matrix = Sparse((weights, graph.indices.copy(), graph.indptr.copy()), graph.shape)
    matrix.eliminate_zeros()
    return matrix


def chain_from(
    weights: Sparse,
    cells: pd.Index,
    context: spec.Context,
    *,
    backward: bool = False,
    **details: float | str,
) -> spec.Chain:
    """Normalise the rows, and caution about cells that have nowhere to go."""
    stuck = np.diff(weights.indptr) == 0
    if stuck.any():
        context.warn(
            f"The cells {spec.sample_of(cells[stuck])} have no neighbour to move to, so they stay "
            "where they are and may look terminal. Remove them, or use more neighbours."
        )
    return attrs.evolve(spec.Chain.from_weights(weights, cells, backward=backward), details=details)
