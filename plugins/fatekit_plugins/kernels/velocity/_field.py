"""A vector field on a graph. Every result holds one number for each stored edge."""

from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

import fatekit_spec as spec
from fatekit.numerics.compiled import in_parallel, quiet_blas
from fatekit.numerics.ordering import locality_order
from fatekit_spec import Array, Sparse

from . import _loops
from ._sampling import Sampler

Rows = Callable[[Array], Array]
"""Takes positions of cells, and returns their rows in single precision."""

BLOCK = 128
"""Cells that are read at a time: few enough to stay in the processor's cache."""


@attrs.frozen(eq=False)
class Field:
    graph: Sparse
    order: Array
    """Visiting cells in this order finds most of their neighbours still in the cache."""

    positions: Array
    velocities: Rows
    center: bool
    normalize: bool

    @classmethod
    def on(cls, graph: Sparse, positions: Rows, velocities: Rows, similarity: str) -> Self:
        center, normalize = similarity == "correlation", similarity != "dot_product"
        table = _read_all(positions, graph.shape[0], center)
        return cls(graph, locality_order(graph).copy(), table, velocities, center, normalize)

    def outgoing(self) -> Array:
        """Compare each step with the velocity at its start. A step of length 0 gives NaN."""
        similarities = np.empty(self.graph.nnz, np.float32)
        graph, how = (self.graph.indptr, self.graph.indices), (self.center, self.normalize)

        def compare(cells: Array) -> None:
            vectors = self.velocities(cells)
            _loops.compare_steps(cells, graph, self.positions, vectors, *how, similarities)

        _in_blocks(compare, self.order)
        return similarities

    def incoming(self) -> Array:
        """Compare the reverse of each step with the velocity at its end."""
        graph = self.graph
        reverse = Sparse((np.arange(graph.nnz), graph.indices, graph.indptr), graph.shape).T.tocsr()
        similarities = np.empty(graph.nnz, np.float32)
        similarities[reverse.data] = attrs.evolve(self, graph=reverse).outgoing()
        return similarities

    @staticmethod
    def automatic_scale(similarities: Array) -> float:
        """Return the scale at which the median similarity has size 1."""
        sizes = np.abs(similarities)
        sizes = sizes[sizes > 0]
        if not len(sizes):
            raise spec.DataError(
                "The velocities point towards no neighbour: they are all 0, or the cells all have "
                "one position. With few cells, lower preprocessor.neighbors.n_neighbors. For a "
                "field of one dimension, set similarity to 'cosine'."
            )
        return 1 / float(np.median(sizes, overwrite_input=True))

    def softmax(self, similarities: Array, scale: float) -> Array:
        """Turn each cell's similarities into probabilities."""
        weights = np.empty(self.graph.nnz)
        indptr = self.graph.indptr
        in_parallel(_loops.softmax_rows, len(self.order), indptr, similarities, scale, weights)
        return weights

    def expected_softmax(self, scale: float) -> Array:
        """Average the probabilities over the local distribution of velocities, to second order."""
        weights = np.empty(self.graph.nnz)
        graph, how = (self.graph.indptr, self.graph.indices), (self.center, self.normalize)
        velocities = _read_all(self.velocities, len(self.order), center=False)

        def expect(cells: Array) -> None:
            _loops.expect_softmax(cells, graph, self.positions, velocities, *how, scale, weights)

        _in_blocks(expect, self.order)
        return weights

    def sampled_softmax(self, scale: float, n_samples: int, context: spec.Context) -> Array:
        """Average the probabilities over draws from the local distribution of velocities."""
        graph, weights = self.graph, np.empty(self.graph.nnz)
        velocities = _read_all(self.velocities, len(self.order), center=False)
        sampler = Sampler(context.rng, n_samples, velocities.shape[1], self.center, self.normalize)

        def sample(cells: Array) -> None:
            for cell in cells:
                edges = slice(*graph.indptr[cell : cell + 2])
                neighbors = graph.indices[edges]
                mean, variance = _loops.local_moments(velocities, cell, neighbors)
                steps = self.positions[neighbors] - self.positions[cell]
                weights[edges] = sampler.mean_softmax(steps, mean, variance, scale)

        with quiet_blas():
            _in_blocks(sample, self.order)
        return weights


def _in_blocks(work: Callable[[Array], None], cells: Array) -> None:
    def share(start: int, stop: int) -> None:
        for first in range(start, stop, BLOCK):
            work(cells[first : min(first + BLOCK, stop)])

    in_parallel(share, len(cells))


def _read_all(rows: Rows, n_cells: int, center: bool) -> Array:
    table = np.empty((n_cells, rows(np.arange(1)).shape[1]), np.float32)

    def read(some: Array) -> None:
        block = rows(some)
        table[some] = block - block.mean(axis=1, keepdims=True) if center else block

    _in_blocks(read, np.arange(n_cells))
    return table
