"""The slow dynamics of a chain, cut into any number of macrostates."""

from functools import cached_property
from typing import Literal

import attrs
import numpy as np

from fatekit_spec import Array, Schur

from ._memberships import crispest_memberships, simplex_vertices, weighted_basis


@attrs.frozen(eq=False, slots=False)
class Subspace:
    """The first `count` Schur vectors. Everything is computed when it is first asked for."""

    schur: Schur
    count: int
    weights: Array

    @cached_property
    def basis(self) -> Array:
        return weighted_basis(self.schur.vectors[:, : self.count], self.weights)

    @cached_property
    def vertices(self) -> Array:
        """A cell at the heart of each state, known long before the memberships are."""
        return simplex_vertices(self.basis)

    @cached_property
    def min_chi(self) -> float:
        """The smallest membership in the first guess: 0 if the cells fill a perfect simplex."""
        return float((self.basis @ np.linalg.inv(self.basis[self.vertices])).min())

    @cached_property
    def memberships(self) -> Array:
        if self.count == 1:
            return np.ones((len(self.weights), 1))
        return crispest_memberships(self.basis, self.vertices)


def eigengaps(schur: Schur, which: Literal["real", "modulus"]) -> Array:
    """Return the drop after each eigenvalue; 0 after the last."""
    values = schur.eigenvalues.real if which == "real" else np.abs(schur.eigenvalues)
    return np.asarray(-np.diff(values, append=values[-1]))
