"""The default solver, which needs only ordinary wheels."""

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec


@attrs.frozen
class Scipy(spec.Solver):
    """Krylov methods on NumPy, SciPy and numba."""

    name = "scipy"

    def schur(
        self,
        matrix: spec.Sparse,
        count: int,
        which: Literal["real", "modulus"],
        context: spec.Context,
    ) -> spec.Schur:
        import numpy as np
        from scipy.linalg import orth
        from scipy.sparse.linalg import eigs

        from ..projection import leading_part

        size = matrix.shape[0]
        if size <= max(400, 3 * count):
            return leading_part(np.eye(size), matrix.toarray(), count, which)
        start = np.random.default_rng(0).random(size)
        found = eigs(matrix, count + 2, which="LR" if which == "real" else "LM", v0=start)[1]
        basis = orth(np.c_[found.real, found.imag])
        return leading_part(basis, basis.T @ (matrix @ basis), count, which)

    def solve(self, matrix: spec.Sparse, rhs: spec.Array, context: spec.Context) -> spec.Array:
        from scipy.sparse import identity
        from scipy.sparse.linalg import splu

        return splu((identity(matrix.shape[0]) - matrix).tocsc()).solve(rhs)
