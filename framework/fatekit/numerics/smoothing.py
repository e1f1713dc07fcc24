"""Average values over each cell and its neighbours, as scVelo's moments do."""

import numpy as np
import scipy.sparse

from fatekit_spec import Array, Sparse

from .compiled import in_parallel, jit
from .ordering import locality_order


class NeighborMeans:
    """Call it on a dense cells x genes array. Neighbours count equally, whatever their weight."""

    def __init__(self, graph: Sparse) -> None:
        itself = scipy.sparse.identity(graph.shape[0], dtype=bool, format="csr")
        self._members = (graph > 0) + itself
        self._order = np.ascontiguousarray(locality_order(self._members))

    def __call__(self, values: Array) -> Array:
        values = np.ascontiguousarray(values, dtype=np.float32)
        means = np.zeros(values.shape, np.float32)
        members = self._members.indptr, self._members.indices
        in_parallel(_average, len(values), self._order, *members, values, means)
        return means


@jit
def _average(
    start: int, stop: int, order: Array, starts: Array, members: Array, values: Array, means: Array
) -> None:
    for cell in order[start:stop]:
        for entry in range(starts[cell], starts[cell + 1]):
            member = members[entry]
            for gene in range(values.shape[1]):
                means[cell, gene] += values[member, gene]
        size = np.float32(starts[cell + 1] - starts[cell])
        for gene in range(values.shape[1]):
            means[cell, gene] /= size
