"""Diffusion maps of a connected, symmetric graph."""

from typing import Self

import attrs
import numpy as np
import scipy.sparse
from scipy.sparse.linalg import eigsh

from fatekit_spec import Array, Sparse


@attrs.frozen(eq=False)
class DiffusionMap:
    """The slowest modes of the walk on a graph, without the constant one."""

    eigenvalues: Array
    components: Array
    """Cells x modes: right eigenvectors."""

    @classmethod
    def of(cls, graph: Sparse, count: int) -> Self:
        """Find `count` modes, of which the constant one is dropped."""
        balance = (graph @ np.ones(graph.shape[0])) ** -0.5
        symmetric = scipy.sparse.diags(balance) @ graph @ scipy.sparse.diags(balance)
        if graph.shape[0] <= 10 * count:
            values, vectors = np.linalg.eigh(symmetric.toarray())
        else:
            start = np.cos(np.arange(graph.shape[0]) ** 2.0)
            values, vectors = eigsh(symmetric, count, which="LA", v0=start, tol=1e-8)
        leading = np.argsort(-values)[1:count]
        return cls(values[leading], vectors[:, leading] * balance[:, None])

    @property
    def persistence(self) -> Array:
        """λ + λ² + ...: the weight of each mode, summed over walks of every length."""
        return self.eigenvalues / (1 - self.eigenvalues)

    def distances_from(self, cell: int) -> Array:
        offsets = (self.components - self.components[cell]) * self.persistence
        distances: Array = np.linalg.norm(offsets, axis=1)
        return distances

    def innermost(self, cells: Array) -> int:
        """Return the one of `cells` from which a walk spends the most time among them."""
        components = self.components[cells]
        return int(cells[np.argmax(components @ (self.persistence * components.mean(axis=0)))])
