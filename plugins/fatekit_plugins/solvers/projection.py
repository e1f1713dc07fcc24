"""Project a matrix onto a basis, and sort the Schur decomposition of the result."""

from typing import Literal

import attrs
import numpy as np
from scipy.linalg import lapack, schur

from fatekit.numerics.products import recur
from fatekit_spec import Array, Schur, Sparse

Which = Literal["real", "modulus"]


@attrs.frozen(eq=False)
class Projection:
    """The best Schur vectors within a basis."""

    whole: Schur
    residuals: Array
    """One for each wanted vector: as many as asked for, or one more to keep a pair whole."""

    ranks: Array
    """The real parts or moduli of all the eigenvalues."""

    @property
    def last_rank(self) -> float:
        """Of the last wanted eigenvalue."""
        return float(self.ranks[len(self.residuals) - 1])

    @property
    def leading(self) -> Schur:
        count = len(self.residuals)
        return Schur(self.whole.vectors[:, :count], self.whole.form[:count, :count])


def _rank_of(values: Array, which: Which) -> Array:
    """Return the numbers by which eigenvalues lead."""
    ranks: Array = values.real if which == "real" else np.abs(values)
    return ranks


def project(matrix: Sparse, basis: Array, count: int, which: Which) -> Projection:
    """Rotate an orthonormal basis so that its first `count` vectors lead."""
    image = recur(matrix, basis, np.zeros(basis.shape))
    small = _sorted_schur(basis.T @ image, count, which)
    count = min(count + small.splits_pair(count), len(small.form))
    vectors = basis @ small.vectors
    errors = image @ small.vectors[:, :count]
    errors -= vectors[:, :count] @ small.form[:count, :count]
    residuals = np.sqrt(np.einsum("ij,ij->j", errors, errors))
    return Projection(Schur(vectors, small.form), residuals, _rank_of(small.eigenvalues, which))


def _sorted_schur(small: Array, count: int, which: Which) -> Schur:
    """Return a full real Schur decomposition whose first `count` eigenvalues lead, in order."""
    form, vectors = schur(small)
    done = 0
    while done < min(count, len(form)):
        best = done + int(_rank_of(Schur(vectors, form).eigenvalues[done:], which).argmax())
        form, vectors, _ = lapack.dtrexc(form, vectors, best + 1, done + 1)
        done += 1 + Schur(vectors, form).splits_pair(done + 1)
    return Schur(vectors, form)
