"""The slow dynamics of a chain, cut into any number of macrostates."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import attrs
import numpy as np

from fatekit_spec import Array, Schur

from ._memberships import crispest_memberships, crispness, simplex_vertices, weighted_basis

Optimizer = Callable[[int, Array], Array]
"""Takes a number of states and the cells' weights, and returns memberships."""

# An eigenvalue this close to 1 cannot be told from it.
_NUMERICALLY_CLOSED = 1e-9


@attrs.frozen(eq=False, slots=False)
class Subspace:
    """The first `count` Schur vectors. Everything is computed when it is first asked for."""

    schur: Schur
    count: int
    weights: Array
    optimizer: Optimizer | None = None
    """Replaces the built-in search for the crispest memberships."""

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
        if self.optimizer:
            return self.optimizer(self.count, self.weights)
        return crispest_memberships(self.basis, self.vertices)

    @cached_property
    def crispness(self) -> float:
        return crispness(self.memberships, self.weights)

    @cached_property
    def coarse(self) -> Array:
        """The transition matrix between the states, with P χ = χ P_c."""
        rotation = self.schur.vectors[:, : self.count].T @ self.memberships
        form = self.schur.form[: self.count, : self.count]
        return np.linalg.solve(rotation, form @ rotation)

    @cached_property
    def stationary(self) -> Array:
        """Where the states' weights end up in the long run; unique even with several sinks."""
        left, singular, right = np.linalg.svd(self.coarse - np.eye(self.count))
        is_null = singular <= max(singular[-1], _NUMERICALLY_CLOSED)
        left, right = left[:, is_null].T, right[is_null].T
        limit = self.weights @ self.memberships @ right @ np.linalg.solve(left @ right, left)
        return np.asarray(limit.clip(0) / limit.clip(0).sum())


def eigengaps(schur: Schur, which: Literal["real", "modulus"]) -> Array:
    """Return the drop after each eigenvalue; 0 after the last."""
    values = schur.eigenvalues.real if which == "real" else np.abs(schur.eigenvalues)
    return np.asarray(-np.diff(values, append=values[-1]))
