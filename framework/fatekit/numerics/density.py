"""Take the density of sampling out of a graph."""

import numpy as np

from fatekit_spec import Sparse


def density_normalized(weights: Sparse, graph: Sparse) -> Sparse:
    """Return D⁻¹ weights D⁻¹, where D holds the column sums of `graph`.

    A walk on the result is not drawn to where many cells were sampled (Coifman and Lafon 2006).
    """
    density = np.ones(graph.shape[0]) @ graph
    inverse = 1 / np.where(density > 0, density, 1)
    data = inverse[weights.indices]
    data *= weights.data
    data *= np.repeat(inverse, np.diff(weights.indptr))
    return Sparse((data, weights.indices, weights.indptr), weights.shape)
