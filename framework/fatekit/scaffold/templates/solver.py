"""The solver my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec


@attrs.frozen
class MyMethod(spec.Solver):
    """ARPACK for the Schur vectors, and a sparse LU factorisation for linear systems."""

    name = "my_method"
    contract = 1

    tolerance: float = spec.option(1e-12, "The accuracy of the eigenvalues.", above=0)

    def schur(
        self,
        matrix: spec.Sparse,
        count: int,
        which: Literal["real", "modulus"],
        context: spec.Context,
    ) -> spec.Schur:
        from scipy.sparse.linalg import eigs

        start = context.rng.random(matrix.shape[0])
        order: Literal["LR", "LM"] = "LR" if which == "real" else "LM"
        values, vectors = eigs(matrix, count + 1, which=order, v0=start, tol=self.tolerance)
        return spec.schur_from_eigenvectors(matrix, values, vectors, count, which)

    def solve(self, matrix: spec.Sparse, rhs: spec.Array, context: spec.Context) -> spec.Array:
        import numpy as np
        from scipy.sparse import identity
        from scipy.sparse.linalg import splu

        return np.asarray(splu((identity(matrix.shape[0]) - matrix).tocsc()).solve(rhs))


@spec.hookimpl
def fatekit_solvers() -> list[type[spec.Plugin]]:
    return [MyMethod]
