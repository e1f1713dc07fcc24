import numpy as np
import pytest
import scipy.sparse as sp

import fatekit as fk
import fatekit_spec as spec
import toys
from fatekit.numerics.products import recur
from fatekit_plugins.solvers import Petsc, Scipy
from fatekit_plugins.solvers.scipy import inverse

NEEDS_PETSC = pytest.mark.needs("petsc4py", "slepc4py", "mpi4py")
ROTATION = 0.9 * np.eye(3) + 0.1 * np.roll(np.eye(3), 1, axis=1)


@pytest.fixture(params=[Scipy, pytest.param(Petsc, marks=NEEDS_PETSC)])
def solver(request):
    return request.param()


def fork(n_cells=300):
    return toys.forward_chain(toys.y_shape(n_cells=n_cells), bias=2).matrix


def cycle(n):
    return sp.csr_matrix(np.roll(np.eye(n), 1, axis=1))


def checked_schur(solver, matrix, count, which="real"):
    found = solver.schur(matrix, count, which, fk.context())
    vectors = found.vectors
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(vectors.shape[1]), atol=1e-10)
    np.testing.assert_allclose(matrix @ vectors, vectors @ found.form, atol=1e-8)
    return found


MATRICES = {
    "fork": fork,
    "transposed fork": lambda: fork().T,
    "three copies": lambda: sp.block_diag([fork(150)] * 3, "csr"),
    "more closed classes than vectors": lambda: sp.block_diag([fork(30)] * 20, "csr"),
    "low rank": lambda: toys.blocks(ROTATION).matrix,
    "weak links": lambda: toys.blocks(np.eye(20) + 1e-6, 20).matrix,
    "periodic beside aperiodic": lambda: sp.block_diag([cycle(5), fork()], "csr"),
    "tiny": lambda: toys.line(3).matrix,
}


@pytest.mark.parametrize("which", ["real", "modulus"])
@pytest.mark.parametrize("name", MATRICES)
def test_eigenvalues_are_the_leading_ones_in_order(solver, name, which):
    matrix = MATRICES[name]()
    rank = np.real if which == "real" else np.abs
    expected = np.sort(rank(np.linalg.eigvals(matrix.toarray())))[::-1][:8]
    found = checked_schur(solver, matrix, 8, which)
    np.testing.assert_allclose(rank(found.eigenvalues)[:8], expected, atol=1e-7)


def test_a_conjugate_pair_stays_whole(solver):
    found = checked_schur(solver, toys.blocks(ROTATION).matrix, 2)
    turn = 0.9 + 0.1 * np.exp(2j * np.pi / 3)
    np.testing.assert_allclose(found.eigenvalues, [1, turn, turn.conjugate()])
    assert found.splits_pair(2)


def test_eigenvalues_match_cellrank(solver, reference):
    weights = 0.8 * reference.obsp["ref_velocity"] + 0.2 * reference.obsp["ref_connectivity"]
    found = checked_schur(solver, toys.chain_of(weights).matrix, 12).eigenvalues[:12]
    values = reference.uns["ref"]
    np.testing.assert_allclose(found.real, values["eigenvalues_real"][:12], atol=1e-7)
    np.testing.assert_allclose(abs(found.imag), abs(values["eigenvalues_imag"][:12]), atol=1e-7)


def test_a_slowly_mixing_chain_has_its_closed_form_spectrum():
    found = checked_schur(Scipy(), toys.line(5000).matrix, 10)
    expected = np.r_[1, np.cos(np.pi * np.arange(9) / 4999)]
    np.testing.assert_allclose(found.eigenvalues, expected, atol=1e-10, rtol=0)


def test_the_same_matrix_gives_the_same_vectors(solver):
    first, second = (solver.schur(fork(), 5, "real", fk.context(seed=seed)) for seed in (0, 1))
    np.testing.assert_array_equal(first.vectors, second.vectors)


@pytest.mark.parametrize(
    "hasty", [Scipy(max_sweeps=2), pytest.param(Petsc(max_iterations=1), marks=NEEDS_PETSC)]
)
def test_stopping_early_says_how_many_converged(hasty):
    with pytest.raises(spec.DataError, match=r"Only \d of 9 Schur vectors converged"):
        hasty.schur(toys.line(3000).matrix, 9, "real", fk.context())


def ruin(n):
    """The transient part of a line, and the first step into each end."""
    matrix = toys.line(n).matrix
    return matrix[1:-1, 1:-1], matrix[1:-1, [0, -1]].toarray()


@pytest.mark.parametrize("n", [3, 300, 5000])
def test_gamblers_ruin(solver, n):
    right = np.linspace(0, 1, n)[1:-1]
    solution = solver.solve(*ruin(n), fk.context())
    np.testing.assert_allclose(solution, np.c_[1 - right, right], atol=1e-8, rtol=0)


@pytest.mark.parametrize("affordable", [1e6, 100], ids=["two levels", "more levels"])
def test_a_long_strip_too_wide_to_factorise_takes_few_sweeps(affordable, monkeypatch):
    """The walk is independent along and across the strip, so the line's closed forms hold."""
    monkeypatch.setattr(inverse, "_FREE_OPERATIONS", affordable)
    monkeypatch.setattr(inverse, "_OPERATIONS_AN_ENTRY", 0)
    length, across = 1500, np.full((8, 8), 1 / 8)
    lazy = (toys.line(length).matrix + sp.identity(length)) / 2
    # Polynomials alone would need over 10,000 sweeps.
    solver, strip = Scipy(max_sweeps=2000), sp.kron(lazy, across, "csr")
    expected = (1 + np.r_[1, np.cos(np.pi * np.arange(4) / (length - 1))]) / 2
    found = checked_schur(solver, strip, 5)
    # The accepted residual of 1e-8, times the eigenvalues' condition: the root of the length.
    np.testing.assert_allclose(found.eigenvalues, expected, atol=4e-7, rtol=0)
    into_last = strip[8:-8, -8:].toarray().sum(axis=1, keepdims=True)
    solution = solver.solve(strip[8:-8, 8:-8], into_last, fk.context())
    np.testing.assert_allclose(solution[::8, 0], np.linspace(0, 1, length)[1:-1], atol=1e-8)


def test_a_linear_system_that_runs_out_of_sweeps_is_refused():
    with pytest.raises(spec.DataError, match="could not be solved accurately"):
        Scipy(max_sweeps=10).solve(*ruin(600), fk.context())


def test_columns_of_any_scale_match_a_dense_solve(solver):
    matrix = 0.99 * fork()
    rhs = np.random.default_rng(0).normal(size=(300, 3)) * [1e-9, 0, 1e9]
    expected = np.linalg.solve(np.eye(300) - matrix.toarray(), rhs)
    errors = abs(solver.solve(matrix, rhs, fk.context()) - expected)
    assert (errors <= 1e-8 * abs(expected).max(axis=0)).all()


def leaky_solve(solver, leak, warn):
    rhs = np.full((300, 1), leak)
    return solver.solve((1 - leak) * fork(), rhs, fk.context(warn=warn))


def test_a_nearly_closed_chain_is_solved_then_warned_of_then_refused(solver):
    cautions = []
    np.testing.assert_allclose(leaky_solve(solver, 1e-7, cautions.append), 1, atol=1e-7)
    assert not cautions
    np.testing.assert_allclose(leaky_solve(solver, 1e-11, cautions.append), 1, atol=1e-3)
    assert "may be off by" in cautions[0]
    with pytest.raises(spec.DataError, match="hardly leave"):
        leaky_solve(solver, 1e-16, cautions.append)


@pytest.mark.parametrize("width", [3, 8, 56])
def test_the_compiled_product_matches_scipy(width):
    rng = np.random.default_rng(0)
    matrix = sp.random(1000, 1000, 0.5, "csr", random_state=rng)
    block, out = rng.random((2, 1000, width))
    expected = 2 * (matrix @ block) - 3 * block + 4 * out
    np.testing.assert_allclose(recur(matrix, block, out, 2, -3, 4), expected)
