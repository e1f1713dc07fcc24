"""A way into the solver contract for libraries that return eigenvectors."""

from typing import Literal

import numpy as np

from .arrays import Array, Sparse
from .schur import Schur


def schur_from_eigenvectors(
    matrix: Sparse, values: Array, vectors: Array, count: int, which: Literal["real", "modulus"]
) -> Schur:
    """Return `count` leading Schur vectors, given at least `count + 1` leading eigenpairs.

    The result is only as accurate as the eigenvectors are independent.
    """
    rank = values.real if which == "real" else np.abs(values)
    order = np.lexsort((-values.imag, -np.abs(values.imag), -rank.round(12)))
    leading = order[: count + int(values[order[count - 1]].imag > 0)]
    values, vectors = values[leading], vectors[:, leading]
    # A conjugate pair spans the same plane as its real and imaginary parts.
    basis = np.linalg.qr(np.where(values.imag < 0, vectors.imag, vectors.real))[0]
    form = basis.T @ (matrix @ basis)
    within_pairs = np.where(values[:-1].imag > 0, form.diagonal(-1), 0)
    return Schur(basis, np.triu(form) + np.diag(within_pairs, -1))
