import tracemalloc

import anndata
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.kernels import Velocity
from toys import symmetric_knn

MODELS = ["deterministic", "stochastic", "monte_carlo"]
SIMILARITIES = ["correlation", "cosine", "dot_product"]


def field(seed=0, n_cells=40, n_genes=12, noise=0.2):
    rng = np.random.default_rng(seed)
    positions = rng.normal(size=(n_cells, n_genes))
    velocities = rng.normal(size=n_genes) + noise * rng.normal(size=positions.shape)
    return anndata.AnnData(
        positions.copy(),
        layers={"Ms": positions, "velocity": velocities},
        obsp={"connectivities": symmetric_knn(positions, 5)},
    )


def matrix(adata, **options):
    return Velocity(**options).run(adata, fk.context()).matrix.toarray()


def compared(steps, vectors, similarity):
    """Vectors x steps, straight from the definition."""
    if similarity == "correlation":
        steps, vectors = (x - x.mean(axis=1, keepdims=True) for x in (steps, vectors))
    if similarity != "dot_product":
        steps, vectors = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (steps, vectors))
    return vectors @ steps.T


def surroundings(adata, cell):
    """A cell's neighbours, the steps to them, and the mean and deviation of their velocities."""
    neighbors = adata.obsp["connectivities"][cell].indices
    local = adata.layers["velocity"][[cell, *neighbors]]
    steps = adata.layers["Ms"][neighbors] - adata.layers["Ms"][cell]
    return neighbors, steps, local.mean(axis=0), local.std(axis=0)


@pytest.mark.parametrize(
    ("key", "options"),
    [
        ("ref_velocity", {"model": "deterministic"}),
        ("ref_velocity_backward", {"model": "deterministic", "backward": True}),
        ("ref_velocity_stochastic", {}),
    ],
)
def test_equals_cellrank(reference, key, options):
    chain = Velocity(**options).run(reference, fk.context())
    assert abs(chain.matrix - reference.obsp[key]).max() < 1e-5
    assert chain.details["softmax_scale"] == pytest.approx(reference.uns["ref"]["softmax_scale"])
    assert chain.backward == ("backward" in options)


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_deterministic_model_is_the_softmax_of_similarities(similarity):
    adata = field()
    ours = matrix(adata, model="deterministic", similarity=similarity, softmax_scale=2)
    for cell, velocity in enumerate(adata.layers["velocity"]):
        neighbors, steps, *_ = surroundings(adata, cell)
        expected = softmax(2 * compared(steps, velocity[None], similarity)[0])
        np.testing.assert_allclose(ours[cell, neighbors], expected, atol=1e-5)


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_stochastic_model_is_the_second_order_expansion(similarity):
    adata = field()
    ours = matrix(adata, similarity=similarity, softmax_scale=1.5)
    for cell in range(adata.n_obs):
        neighbors, steps, mean, deviation = surroundings(adata, cell)
        nudges = 1e-2 * np.diag(deviation)
        at_mean, above, below = (
            softmax(1.5 * compared(steps, vectors, similarity), axis=1)
            for vectors in (mean[None], mean + nudges, mean - nudges)
        )
        expected = (at_mean[0] + (above + below - 2 * at_mean).sum(axis=0) / 2e-4).clip(0, 1)
        np.testing.assert_allclose(ours[cell, neighbors], expected / expected.sum(), atol=1e-5)


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_monte_carlo_converges_to_the_exact_mean(similarity):
    adata = field(n_cells=12, n_genes=3, noise=0.3)
    adata.layers["velocity"] += [2, 0, -2]
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    grid = np.stack(np.meshgrid(nodes, nodes, nodes), axis=-1).reshape(-1, 3)
    weights = np.einsum("i,j,k->ijk", weights, weights, weights).ravel()
    exact = np.zeros((12, 12))
    for cell in range(12):
        neighbors, steps, mean, deviation = surroundings(adata, cell)
        draws = softmax(2 * compared(steps, mean + deviation * grid, similarity), axis=1)
        exact[cell, neighbors] = np.average(draws, axis=0, weights=weights)

    options = {"model": "monte_carlo", "similarity": similarity, "softmax_scale": 2}
    rough, fine = (abs(matrix(adata, n_samples=n, **options) - exact).max() for n in (20, 200_000))
    assert fine < min(1e-3, rough / 10)


@pytest.mark.parametrize("model", MODELS)
def test_negating_is_running_forward_on_the_opposite_field(model):
    adata, opposite = field(), field()
    opposite.layers["velocity"] *= -1
    backward = matrix(adata, model=model, backward=True, backward_mode="negate")
    np.testing.assert_allclose(backward, matrix(opposite, model=model), atol=1e-6)


def test_only_the_deterministic_model_transposes():
    with pytest.raises(spec.OptionError, match="negate"):
        Velocity(backward_mode="transpose")


def test_the_field_may_be_in_obsm_or_sparse_or_have_unusable_genes():
    adata = field()
    expected = matrix(adata)
    positions, velocities = adata.layers["Ms"], adata.layers["velocity"]

    in_obsm = anndata.AnnData(
        obs=adata.obs, obsp=adata.obsp, obsm={"x": positions, "v": velocities}
    )
    np.testing.assert_allclose(matrix(in_obsm, position_key="x", velocity_key="v"), expected)

    adata.X, adata.layers["velocity"] = sp.csc_matrix(positions), sp.csr_matrix(velocities)
    np.testing.assert_allclose(matrix(adata, position_key="X"), expected)

    wider = field(n_genes=14)
    wider.obsp = adata.obsp
    wider.layers["Ms"][:, :12], wider.layers["velocity"][:, :12] = positions, velocities
    wider.layers["velocity"][:, 12] = np.nan
    wider.var["velocity_genes"] = np.arange(14) != 13
    np.testing.assert_allclose(matrix(wider), expected)


@given(st.integers(0, 1000), st.sampled_from(MODELS))
def test_cell_order_plays_no_part_and_the_input_is_untouched(seed, model):
    adata = field(seed)
    order = np.random.default_rng(seed).permutation(adata.n_obs)
    expected = matrix(adata, model=model)[order][:, order]
    np.testing.assert_allclose(matrix(adata[order].copy(), model=model), expected, atol=1e-5)
    np.testing.assert_array_equal(adata.layers["velocity"], field(seed).layers["velocity"])


@pytest.mark.parametrize("model", MODELS)
class TestAwkwardCells:
    def test_without_velocity_moves_uniformly(self, model):
        adata = field()
        neighbors = surroundings(adata, 0)[0]
        adata.layers["velocity"][[0, *neighbors]] = 0
        np.testing.assert_allclose(matrix(adata, model=model)[0, neighbors], 1 / len(neighbors))

    def test_never_moves_to_its_duplicate(self, model):
        adata = field()
        twin = surroundings(adata, 0)[0][0]
        adata.layers["Ms"][twin] = adata.layers["Ms"][0]
        assert matrix(adata, model=model)[0, twin] == 0

    def test_among_duplicates_alone_moves_uniformly(self, model):
        adata = field()
        neighbors = surroundings(adata, 0)[0]
        adata.layers["Ms"][neighbors] = adata.layers["Ms"][0]
        np.testing.assert_allclose(matrix(adata, model=model)[0, neighbors], 1 / len(neighbors))

    def test_without_neighbours_stays_and_is_named(self, model):
        adata, cautions = field(), []
        others = sp.diags((np.arange(adata.n_obs) != 7).astype(float))
        adata.obsp["connectivities"] = others @ adata.obsp["connectivities"] @ others
        chain = Velocity(model=model).run(adata, fk.context(warn=cautions.append))
        assert chain.matrix[7, 7] == 1
        assert "'7'" in cautions[0]

    @pytest.mark.parametrize("layer", ["velocity", "Ms"])
    def test_with_nan_is_refused_by_name(self, model, layer):
        adata = field()
        adata.layers[layer][[0, 9], 2] = np.nan
        with pytest.raises(spec.DataError, match=f"layers/{layer} is NaN .* '0', '9'"):
            matrix(adata, model=model)


@pytest.mark.parametrize(("value", "problem"), [(0, "all 0"), (np.nan, "No gene")])
def test_a_field_without_velocities_is_refused(value, problem):
    adata = field()
    adata.layers["velocity"][:] = value
    with pytest.raises(spec.DataError, match=problem):
        matrix(adata)


def test_memory_is_linear_in_genes():
    adata = field(n_genes=3000)
    matrix(adata)
    tracemalloc.start()
    matrix(adata)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * adata.layers["velocity"].nbytes
