import anndata
import numpy as np
import pytest
import scipy.sparse as sp

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.preprocessors import Neighbors, Normalize


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    return rng.poisson(rng.lognormal(0, 0.4, (80, 1)) * rng.lognormal(-0.5, 1, 60))


def normalized(counts):
    totals = counts.sum(axis=1, keepdims=True)
    return counts / totals * np.median(totals)


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def normalize(adata, warnings=None, **options):
    warn = pytest.fail if warnings is None else warnings.append
    return Normalize(**options).run(adata, fk.context(warn=warn))


@pytest.mark.parametrize("form", [np.array, np.float32, sp.csr_matrix, sp.csc_matrix, sp.csr_array])
def test_counts_are_normalised_logged_and_kept(counts, form):
    adata = anndata.AnnData(form(counts))
    result = normalize(adata)
    np.testing.assert_allclose(dense(result.X), np.log1p(normalized(counts)), rtol=1e-5)
    assert result.layers["counts"] is adata.X
    np.testing.assert_array_equal(dense(adata.X), counts)
    assert "counts" not in adata.layers
    assert adata.var.empty


def test_nothing_is_transformed_twice(counts):
    once = normalize(anndata.AnnData(counts))
    assert normalize(once).X is once.X
    some_genes = normalized(counts)[:, :40]
    np.testing.assert_allclose(
        normalize(anndata.AnnData(some_genes)).X, np.log1p(some_genes), rtol=1e-5
    )


def test_the_scale_can_be_stated(counts):
    result = normalize(anndata.AnnData(counts), scale="normalized")
    np.testing.assert_allclose(result.X, np.log1p(counts), rtol=1e-5)


@pytest.mark.parametrize("place", ["counts", "spliced", "raw"])
def test_scaled_x_yields_to_counts_elsewhere(counts, place):
    adata = anndata.AnnData(counts)
    if place == "raw":
        adata.raw = adata.copy()
    else:
        adata.layers[place] = counts
    adata.X = None
    adata.X = counts - counts.mean(axis=0)
    warnings = []
    np.testing.assert_allclose(
        normalize(adata, warnings).X, np.log1p(normalized(counts)), rtol=1e-5
    )
    assert place in warnings[0]
    assert adata.X.min() < 0


def test_raw_gives_the_depth_of_all_its_genes(counts):
    adata = anndata.AnnData(counts)
    adata.raw = adata.copy()
    result = normalize(adata[:, [7, 3, 5]].copy(), layer="raw", min_genes=0)
    np.testing.assert_allclose(result.X, np.log1p(normalized(counts))[:, [7, 3, 5]], rtol=1e-5)


def test_a_misspelt_layer_is_refused_before_running(counts):
    with pytest.raises(spec.DataError, match="Did you mean 'umis'"):
        Normalize(layer="umi").check(anndata.AnnData(counts, layers={"umis": counts}))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
def test_cells_with_missing_values_are_named(counts, value, form):
    values = counts.astype(float)
    values[17, 2] = value
    with pytest.raises(spec.DataError, match="NaN or infinite values in the cells '17'"):
        normalize(anndata.AnnData(form(values)))


def test_empty_cells_are_dropped_and_named(counts):
    counts[5] = 0
    warnings = []
    assert "5" not in normalize(anndata.AnnData(counts), warnings).obs_names
    assert "'5'" in warnings[0]
    with pytest.raises(spec.DataError, match="Every cell has no counts"):
        normalize(anndata.AnnData(0 * counts))


def test_a_graph_keeps_its_cells_or_goes_with_them(counts):
    counts[5] = 0
    adata = Neighbors().run(anndata.AnnData(counts), fk.context())
    assert normalize(adata).n_obs == 80
    filtered = normalize(adata, [], min_genes=5)
    assert filtered.n_obs == 79
    assert not filtered.obsp
    assert "connectivities" in adata.obsp


def test_an_empty_cell_outside_the_graph_goes_and_the_graph_stays(counts):
    counts[0] = 0
    graph = sp.block_diag([[[0]], np.ones((79, 79))], "csr")
    result = normalize(anndata.AnnData(counts, obsp={"connectivities": graph}), [])
    assert result.obsp["connectivities"].shape == (79, 79)


def test_given_variable_genes_stand_unless_a_number_is_set(counts):
    adata = anndata.AnnData(counts)
    adata.var["highly_variable"] = np.arange(60) < 7
    assert normalize(adata).var["highly_variable"].sum() == 7
    assert normalize(adata, n_top_genes=20).var["highly_variable"].sum() == 20


def test_scaled_genes_are_chosen_by_variance():
    values = np.random.default_rng(0).normal(size=(200, 4)) * [1, 5, 1, 5]
    flags = normalize(anndata.AnnData(values), n_top_genes=2).var["highly_variable"]
    assert flags.tolist() == [False, True, False, True]


def test_the_pancreas_matches_the_scvelo_recipe(read_data, reference):
    result = normalize(read_data("pancreas_2531"))
    variable = result[:, result.var["highly_variable"]]
    assert list(variable.var_names) == list(reference.var_names)
    assert abs(variable.X - reference.X).max() < 1e-5


@pytest.mark.needs("scanpy")
def test_variable_genes_match_scanpy(read_data):
    import scanpy

    result = normalize(read_data("paul15_mouse"), n_top_genes=500)
    theirs = result.copy()
    scanpy.pp.highly_variable_genes(theirs, n_top_genes=500)
    assert (result.var["highly_variable"] & theirs.var["highly_variable"]).sum() >= 498
