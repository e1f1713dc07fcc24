"""Sorted Schur forms of the small matrices that solvers project onto."""

from typing import Literal

import numpy as np
from scipy.linalg import lapack, schur

from fatekit_spec import Array, Schur

Which = Literal["real", "modulus"]


def sorted_schur(small: Array, count: int, which: Which) -> Schur:
    """Return a full real Schur decomposition whose first `count` eigenvalues lead, in order."""
    form, vectors = schur(small)
    done = 0
    while done < min(count, len(form)):
        values = Schur(vectors, form).eigenvalues[done:]
        best = done + int(np.argmax(values.real if which == "real" else np.abs(values)))
        form, vectors, _ = lapack.dtrexc(form, vectors, best + 1, done + 1)
        done += 1 + Schur(vectors, form).splits_pair(done + 1)
    return Schur(vectors, form)


def leading_part(basis: Array, small: Array, count: int, which: Which) -> Schur:
    """Return the leading Schur vectors within an orthonormal basis, given the matrix on it."""
    whole = sorted_schur(small, count, which)
    count += whole.splits_pair(count)
    return Schur(basis @ whole.vectors[:, :count], whole.form[:count, :count])
