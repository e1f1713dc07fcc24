"""Schur vectors from SLEPc and linear solves from PETSc, checked on the first rank."""

from typing import Any

import numpy as np
import scipy.sparse
from petsc4py import PETSc
from slepc4py import SLEPc

from fatekit_spec import Array, Schur, Sparse

from ..accuracy import WORST_RESIDUAL, refine, too_few_converged
from ..projection import Which, project
from .ranks import by_rows

_WIDENINGS = 2
_GMRES_RESTART = 100
# SLEPc tests eigenvectors; where those are nearly parallel, Schur vectors are far less accurate.
_TOLERANCE = 1e-15


def partial_schur(matrix: Sparse, count: int, which: Which, max_restarts: int) -> Schur:
    """Return the leading Schur vectors.

    One Krylov run can miss copies of a repeated eigenvalue, so runs are repeated outside the
    space already found until one adds nothing that leads.
    """
    size = matrix.shape[0]
    rng = np.random.default_rng(0)
    basis, room, widenings = np.empty((size, 0)), 2 * count + 20, 0
    found = None
    while size > basis.shape[1] + room:
        start = np.c_[basis, rng.random(size) - 0.5]
        wanted = max(count - basis.shape[1], 1)
        new = by_rows(_krylov_schur, matrix, start, wanted, room, which, max_restarts)
        if new.shape[1] < wanted:
            if widenings == _WIDENINGS:
                raise too_few_converged(np.zeros(min(count, basis.shape[1] + new.shape[1])), count)
            room, widenings = 2 * room, widenings + 1
            continue
        previous, found = found, project(matrix, np.c_[basis, new], count, which)
        if found.residuals.max() > WORST_RESIDUAL:
            raise too_few_converged(found.residuals, count)
        if previous and found.ranks[:count].sum() <= previous.ranks[:count].sum() + WORST_RESIDUAL:
            return found.leading
        basis = found.whole.vectors
    return project(matrix, np.eye(size), count, which).leading


def solve(matrix: Sparse, rhs: Array, max_steps: int) -> tuple[Array, float]:
    """Return X with (I - matrix) X = rhs, and a bound on its error."""
    system = scipy.sparse.identity(len(rhs), format="csr") - matrix
    return refine(matrix, rhs, lambda block, by: by_rows(_gmres, system, block, by, max_steps))


def _krylov_schur(
    matrix: Any, start: Array, count: int, room: int, which: Which, max_restarts: int
) -> Array:
    """Start from the last column, and keep clear of the others."""
    *known, first = (_vector(matrix, column) for column in start.T)
    order = SLEPc.EPS.Which
    solver = SLEPc.EPS().create(matrix.comm)
    solver.setOperators(matrix)
    solver.setProblemType(SLEPc.EPS.ProblemType.NHEP)
    solver.setType(SLEPc.EPS.Type.KRYLOVSCHUR)
    solver.setWhichEigenpairs(order.LARGEST_REAL if which == "real" else order.LARGEST_MAGNITUDE)
    solver.setDimensions(count, room)
    solver.setConvergenceTest(SLEPc.EPS.Conv.ABS)
    solver.setTolerances(_TOLERANCE, max_restarts)
    solver.setDeflationSpace(known)
    solver.setInitialSpace([first])
    solver.solve()
    columns = [vector.array for vector in solver.getInvariantSubspace()]
    block = np.array(columns).reshape(len(columns), len(start)).T
    solver.destroy()
    return block


def _gmres(matrix: Any, rhs: Array, reduction: float, max_steps: int) -> Array:
    """PETSc's default preconditioner is an incomplete factorisation of each rank's own block."""
    solver = PETSc.KSP().create(matrix.comm)
    solver.setOperators(matrix)
    solver.setType(PETSc.KSP.Type.GMRES)
    solver.setGMRESRestart(_GMRES_RESTART)
    solver.setTolerances(rtol=reduction, max_it=max_steps)
    solution, unknown = np.empty_like(rhs), matrix.createVecRight()
    for index, column in enumerate(rhs.T):
        solver.solve(_vector(matrix, column), unknown)
        solution[:, index] = unknown.array
    solver.destroy()
    return solution


def _vector(matrix: Any, values: Array) -> Any:
    vector = matrix.createVecRight()
    vector.array[:] = values
    return vector
