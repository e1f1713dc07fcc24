"""Diffusion maps of a connected, symmetric graph."""

from typing import Self

import attrs
import numpy as np
import scipy.linalg
import scipy.sparse

from fatekit_spec import Array, Context, Sparse


@attrs.frozen(eq=False)
class DiffusionMap:
    """The slowest modes of the walk on a graph, without the constant one."""

    eigenvalues: Array
    components: Array
    """Cells x modes: right eigenvectors."""

    @classmethod
    def of(cls, graph: Sparse, count: int, context: Context) -> Self:
        """Find `count` modes, of which the constant one is dropped."""
        degrees = graph @ np.ones(graph.shape[0])
        walk = scipy.sparse.diags(1 / degrees) @ graph
        schur = context.solver.schur(walk, min(count, len(degrees)), "real", context)
        # The walk is reversible, so its eigenvectors are orthogonal under the degrees.
        gram = schur.vectors.T @ (degrees[:, None] * schur.vectors)
        values, rotation = scipy.linalg.eigh(gram @ schur.form, gram)
        leading = np.argsort(-values)[1:count]
        return cls(values[leading], schur.vectors @ rotation[:, leading])

    @property
    def persistence(self) -> Array:
        """λ + λ² + ...: the weight of each mode, summed over walks of every length."""
        # Across a very weak link, rounding can put an eigenvalue at 1.
        weights: Array = self.eigenvalues / np.maximum(1 - self.eigenvalues, 1e-12)
        return weights

    def distances_from(self, cell: int) -> Array:
        offsets = (self.components - self.components[cell]) * self.persistence
        distances: Array = np.linalg.norm(offsets, axis=1)
        return distances

    def innermost(self, cells: Array) -> int:
        """Return the one of `cells` from which a walk spends the most time among them."""
        components = self.components[cells]
        return int(cells[np.argmax(components @ (self.persistence * components.mean(axis=0)))])
