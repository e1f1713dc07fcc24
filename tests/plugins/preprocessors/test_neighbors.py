import anndata
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.preprocessors import Neighbors, Normalize
from toys import symmetric_knn, y_shape


def neighbors(adata, warnings=None, **options):
    warn = pytest.fail if warnings is None else warnings.append
    return Neighbors(**options).run(adata, fk.context(warn=warn))


def graph_of(adata):
    return adata.obsp["connectivities"]


def cloud(n_cells=200, n_genes=8):
    return anndata.AnnData(np.random.default_rng(0).normal(size=(n_cells, n_genes)))


def test_the_graph_equals_scanpys(reference):
    result = neighbors(anndata.AnnData(obs=reference.obs, obsm={"X_pca": reference.obsm["X_pca"]}))
    assert abs(graph_of(result) - graph_of(reference)).max() < 1e-4
    assert abs(result.obsp["distances"] - reference.obsp["distances"]).max() < 1e-4


def test_shuffling_the_cells_changes_nothing(read_data):
    adata = read_data("sim_dyngen_bifurcating")
    order = np.random.default_rng(0).permutation(adata.n_obs)
    plain, shuffled = (
        graph_of(neighbors(Normalize().run(cells, fk.context())))
        for cells in (adata, adata[order].copy())
    )
    assert abs(plain[order][:, order] - shuffled).max() < 1e-4


@pytest.mark.parametrize("seed", range(10))
def test_a_given_graph_is_kept(seed):
    adata = y_shape(seed)
    assert graph_of(neighbors(adata)) is graph_of(adata)


def test_a_whole_graph_without_a_record_is_kept(reference):
    adata = spec.shallow_copy(reference)
    del adata.uns["neighbors"]
    assert graph_of(neighbors(adata)) is graph_of(reference)


def test_a_given_graph_needs_no_expression():
    path = sp.diags([1.0, 1.0], [-1, 1], (300, 300), format="csr")
    adata = anndata.AnnData(obs=y_shape().obs, obsp={"connectivities": path})
    assert graph_of(neighbors(adata)) is path


def test_an_option_rebuilds_the_graph():
    result = neighbors(y_shape(), n_neighbors=6)
    assert (result.obsp["distances"].getnnz(axis=1) == 5).all()


def test_use_rep_decides_the_graph_and_the_components():
    adata = cloud()
    adata.obsm["latent"] = latent = np.random.default_rng(1).normal(size=(200, 3))
    result = neighbors(adata, use_rep="latent", n_neighbors=16)
    assert ((graph_of(result) > 0) != (symmetric_knn(latent) > 0)).nnz == 0
    components = result.obsm["X_pca"]
    np.testing.assert_allclose(cdist(components, components), cdist(latent, latent), atol=1e-5)


@pytest.mark.parametrize("kept", [slice(None, None, 2), slice(0, 2400)])
def test_a_recorded_graph_is_rebuilt_after_subsetting(reference, kept):
    warnings = []
    result = neighbors(reference[kept].copy(), warnings)
    assert "before the cells were subset" in warnings[0]
    assert spec.neighbor_graph(result).getnnz(axis=1).min() >= 29


@pytest.mark.parametrize("subset", ["every other", "one branch less"])
def test_a_graph_without_a_record_is_rebuilt_after_subsetting(subset):
    adata = y_shape()
    adata = adata[::2] if subset == "every other" else adata[adata.obs["clusters"] != "B"]
    adata, warnings = adata.copy(), []
    assert graph_of(neighbors(adata, warnings)).getnnz(axis=1).min() >= 29
    assert "before the cells were subset" in warnings[0]
    assert graph_of(neighbors(adata, rebuild=False)) is graph_of(adata)


@pytest.mark.parametrize("copies", [2, 10])
def test_a_few_copies_of_a_cell_give_most_of_their_weight_to_other_cells(copies):
    adata = cloud()
    adata.X[:copies] = adata.X[0]
    graph = spec.neighbor_graph(neighbors(adata))
    assert not graph.diagonal().any()
    assert graph.getnnz(axis=1).min() >= 29
    assert 0 < graph[:copies, :copies].sum() < graph[:copies, copies:].sum() / 2


def test_a_pile_of_identical_cells_is_dropped_and_named_or_else_refused():
    adata, warnings = cloud(), []
    adata.X[:11] = adata.X[0]
    assert neighbors(adata, warnings).obs_names.equals(adata.obs_names[11:])
    assert "'0', '1'" in warnings[0]
    adata.X[:150] = adata.X[0]
    with pytest.raises(spec.DataError, match="150 of 200 cells have so many identical copies"):
        neighbors(adata)


@pytest.mark.parametrize("copies", [5, 60])
def test_copies_of_a_cell_are_no_fate(copies):
    cells = fk.demo_data()[::2]
    adata = anndata.concat([cells, *[cells[:1]] * copies], index_unique="-")
    changes = {"pseudotime.root": "Progenitor", "trend_fitter": False}
    fates = fk.Pipeline.load("fates-pseudotime", changes).run(adata).fates
    assert sorted(fates.columns) == ["Alpha", "Beta", "Gamma"]
    assert len(fates) == adata.n_obs


def test_fewer_cells_than_neighbours_are_all_linked():
    assert spec.neighbor_graph(neighbors(cloud(5))).nnz == 20


@pytest.mark.parametrize(
    ("values", "message"),
    [(np.eye(2), "at least 3"), (np.ones((9, 3)), "identical"), (np.full((9, 3), np.nan), "NaN")],
)
def test_hopeless_input_is_refused(values, message):
    with pytest.raises(spec.DataError, match=message):
        neighbors(anndata.AnnData(values))


def test_options_cannot_apply_to_a_kept_graph():
    with pytest.raises(spec.OptionError, match="rebuild"):
        Neighbors(rebuild=False, n_pcs=5)


@pytest.fixture(scope="module")
def two_batches(simulate):
    """Batch b lacks one fate, and measures every gene with a bias of its own."""
    a, b = simulate(1500, 500, 3, 0), simulate(1500, 500, 3, 1, drop_fate=True)
    rng = np.random.default_rng(0)
    bias = rng.lognormal(0, 1.2, 500)
    for name in ("spliced", "unspliced"):
        b.layers[name] = sp.csr_matrix(rng.poisson(b.layers[name].toarray() * bias), dtype="f4")
    b.X = b.layers["spliced"]
    return Normalize().run(anndata.concat({"a": a, "b": b}, label="batch"), fk.context())


def linked_share(adata, sources, targets):
    links = adata.obsp["distances"][sources.to_numpy()]
    return links[:, targets.to_numpy()].nnz / links.nnz


def test_batches_mix_but_a_fate_of_one_batch_stays_apart(two_batches):
    obs = two_batches.obs
    in_b = obs["batch"] == "b"
    private = ~obs["branch"].isin(obs["branch"][in_b])
    plain, corrected = neighbors(two_batches), neighbors(two_batches, batch_key="batch")
    assert linked_share(plain, in_b, ~in_b) < 0.05
    assert linked_share(corrected, in_b, ~in_b) > 0.35
    assert linked_share(corrected, private, private) > linked_share(plain, private, private) - 0.05


def test_a_batch_effect_is_not_read_as_a_fate(two_batches):
    changes = {"cluster_key": "branch", "preprocessor.neighbors.batch_key": "batch"}
    fates = fk.Pipeline.load("fates", changes | {"trend_fitter": False}).run(two_batches).fates
    assert sorted(fates.columns) == ["fate1", "fate3", "fate4"]


def test_cells_without_a_batch_are_named():
    adata = cloud()
    adata.obs["batch"] = [None, *"ab" * 99, "a"]
    with pytest.raises(spec.DataError, match="no batch for the cells '0'"):
        Neighbors(batch_key="batch").check(adata)
