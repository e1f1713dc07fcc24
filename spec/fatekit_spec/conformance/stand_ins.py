"""A solver and a pseudotime for the kit's context: dense and slow, but plainly right."""

from typing import Literal

import numpy as np
from anndata import AnnData
from scipy.sparse.csgraph import dijkstra

from fatekit_spec import (
    Array,
    Context,
    Pseudotime,
    Schur,
    Solver,
    Sparse,
    neighbor_graph,
    schur_from_eigenvectors,
)


class DenseSolver(Solver):
    name = "dense"

    def schur(
        self, matrix: Sparse, count: int, which: Literal["real", "modulus"], context: Context
    ) -> Schur:
        values, vectors = np.linalg.eig(matrix.toarray())
        return schur_from_eigenvectors(matrix, values, vectors, count, which)

    def solve(self, matrix: Sparse, rhs: Array, context: Context) -> Array:
        return np.linalg.solve(np.eye(matrix.shape[0]) - matrix.toarray(), rhs)


class GraphDistance(Pseudotime):
    name = "graph_distance"

    def run(self, adata: AnnData, roots: Array, context: Context) -> Array:
        lengths = neighbor_graph(adata).power(-1)
        distances = dijkstra(lengths, directed=False, indices=roots).mean(axis=0)
        return np.where(np.isfinite(distances), distances, np.nan)
