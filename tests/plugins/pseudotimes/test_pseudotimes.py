import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import spearmanr

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.pseudotimes import Column, CytoTrace, DiffusionPseudotime, Palantir
from toys import symmetric_knn, y_shape


def times(method, adata, roots=(), **context):
    return method.run(adata, np.asarray(roots, int), fk.context(**context))


def stem(adata):
    return np.flatnonzero(adata.obs["clusters"] == "P")


def cloud(points):
    graph = symmetric_knn(points, min(15, len(points) - 1))
    return anndata.AnnData(points, obsm={"X_pca": points}, obsp={"connectivities": graph})


def test_dpt_agrees_with_scanpy(reference):
    ours = times(DiffusionPseudotime(), reference, [reference.uns["ref"]["iroot"]])
    assert spearmanr(ours, reference.obs["ref_dpt"]).statistic >= 0.98


def test_dpt_with_every_component_is_the_distance_between_accumulated_walks():
    adata = y_shape(n_cells=60)
    graph = adata.obsp["connectivities"].toarray()
    kernel = graph / np.outer(graph.sum(axis=0), graph.sum(axis=0))
    stationary = kernel.sum(axis=1) / kernel.sum()
    walk = kernel / kernel.sum(axis=1, keepdims=True)
    visits = np.linalg.inv(np.eye(60) - walk + stationary) - np.eye(60)
    expected = np.sqrt((visits - visits[5]) ** 2 @ (1 / stationary))
    ours = times(DiffusionPseudotime(n_components=60), adata, [5])
    np.testing.assert_allclose(ours, expected / expected.max(), atol=1e-6)


def test_dpt_ignores_the_direction_of_edges():
    adata = y_shape()
    expected = times(DiffusionPseudotime(), adata, [5])
    adata.obsp["connectivities"] = sp.triu(adata.obsp["connectivities"], format="csr")
    np.testing.assert_allclose(times(DiffusionPseudotime(), adata, [5]), expected, atol=1e-6)


@pytest.mark.needs("palantir")
def test_palantir_agrees_with_the_original(reference):
    import palantir

    root = reference.uns["ref"]["iroot"]
    points = pd.DataFrame(reference.obsm["X_pca"], reference.obs_names)
    space = palantir.utils.determine_multiscale_space(palantir.utils.run_diffusion_maps(points))
    theirs = palantir.core.run_palantir(
        space, points.index[root], num_waypoints=500, use_early_cell_as_start=True, n_jobs=1
    ).pseudotime
    assert spearmanr(times(Palantir(), reference, [root]), theirs).statistic >= 0.98


@pytest.mark.parametrize("method", [DiffusionPseudotime(), Palantir()], ids=lambda m: m.name)
class TestFromRoots:
    def test_starts_at_the_tip_of_a_root_cluster(self, method):
        adata = y_shape()
        ours = times(method, adata, stem(adata))
        assert (ours.min(), ours.max()) == (0, 1)
        assert adata.obs["time"].iloc[ours.argmin()] < 0.08
        assert spearmanr(ours, adata.obs["time"]).statistic > 0.9

    def test_starts_in_the_middle_of_a_root_cluster_between_two_fates(self, method):
        position = np.linspace(-1, 1, 400) + np.random.default_rng(0).normal(0, 1e-3, 400)
        ours = times(method, cloud(position[:, None]), np.flatnonzero(abs(position) < 0.3))
        assert abs(position[ours.argmin()]) < 0.1

    def test_ignores_the_order_of_cells(self, method):
        adata = y_shape()
        order = np.random.default_rng(0).permutation(adata.n_obs)
        shuffled = adata[order].copy()
        expected = times(method, adata, stem(adata))[order]
        np.testing.assert_allclose(times(method, shuffled, stem(shuffled)), expected, atol=1e-4)

    def test_cells_cut_off_from_the_root_get_nan_and_are_named(self, method):
        adata, cautions = y_shape(), []
        both = cloud(np.vstack([adata.X + 10, adata.X]))
        ours = times(method, both, 300 + stem(adata), warn=cautions.append)
        assert np.isnan(ours[:300]).all()
        np.testing.assert_allclose(ours[300:], times(method, adata, stem(adata)), atol=1e-3)
        assert "'0', '1'" in cautions[0]

    def test_duplicate_cells_get_about_the_same_time(self, method):
        adata = y_shape()
        ours = times(method, cloud(np.vstack([adata.X, adata.X[:40]])), stem(adata))
        np.testing.assert_allclose(ours[:40], ours[300:], atol=0.02)

    @pytest.mark.parametrize("n_cells", [2, 3, 9])
    def test_works_on_a_handful_of_cells(self, method, n_cells):
        ours = times(method, cloud(np.arange(n_cells)[:, None] ** 1.5), [0])
        assert (ours[0], ours.max()) == (0, 1)


class TestCytoTrace:
    @pytest.fixture
    def maturing(self):
        """Counts alone, from cells that switch genes off as time passes."""
        adata, rng = y_shape(), np.random.default_rng(0)
        is_on = adata.obs["time"].to_numpy()[:, None] < rng.uniform(0, 2, 400)
        return anndata.AnnData(rng.poisson(2 * is_on), obs=adata.obs, obsp=adata.obsp)

    def test_equals_cellrank(self, reference):
        ours = times(CytoTrace(layer="Ms"), reference)
        np.testing.assert_allclose(ours, reference.obs["ref_cytotrace"], atol=1e-5)

    @pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, sp.csc_matrix])
    def test_works_on_counts_alone_and_cautions_about_few_genes(self, maturing, form):
        maturing.X, cautions = form(maturing.X), []
        ours = times(CytoTrace(), maturing, warn=cautions.append)
        assert spearmanr(ours, maturing.obs["time"]).statistic > 0.95
        assert "only 400 genes" in cautions[0]

    def test_refuses_scaled_data_unless_the_counts_were_kept(self, maturing):
        expected, counts = times(CytoTrace(), maturing), maturing.X
        maturing.X = counts - counts.mean(axis=0)
        with pytest.raises(spec.DataError, match="scaled or centred, which hides the zeros"):
            CytoTrace().check(maturing)
        maturing.layers["counts"] = counts
        np.testing.assert_allclose(times(CytoTrace(), maturing), expected)

    def test_scaled_data_will_do_once_normalize_has_read_raw(self, maturing):
        expected = times(CytoTrace(), maturing)
        maturing.raw = maturing.copy()
        maturing.X = maturing.X - maturing.X.mean(axis=0)
        pipeline = fk.Pipeline(pseudotime=CytoTrace())
        np.testing.assert_allclose(pipeline.run(maturing).pseudotime, expected, atol=1e-5)
        with pytest.raises(spec.DataError, match="hides the zeros"):
            times(CytoTrace(), maturing)

    def test_refuses_expression_without_zeros(self, maturing):
        maturing.X = maturing.X + 1
        with pytest.raises(spec.DataError, match="needs the zeros"):
            times(CytoTrace(), maturing)


def column_times(values):
    obs = pd.DataFrame({"t": values}).rename(index=str)
    return times(Column(time_key="t"), anndata.AnnData(obs=obs))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 1, np.inf], [3, 1, np.nan]),
        (pd.array([3, None, 1], "Int64"), [3, np.nan, 1]),
        (pd.Categorical([10.5, 2, None]), [10.5, 2, np.nan]),
        (["10", "-2", "3"], [10, -2, 3]),
        (["E12.5", "E9", "E10"], [12.5, 9, 10]),
        (["day-10", "day-2", "day-0"], [10, 2, 0]),
        (pd.Categorical(["D10", "D2", "D0"], ordered=True), [10, 2, 0]),
        (pd.Categorical(["late", "early", "late"], ["early", "late"], ordered=True), [1, 0, 1]),
        (pd.Categorical(["2d", "12h", "2d"], ["12h", "2d"], ordered=True), [1, 0, 1]),
    ],
)
def test_a_column_may_hold_numbers_or_labels(values, expected):
    np.testing.assert_array_equal(column_times(values), expected)


@pytest.mark.parametrize("values", [["early", "late"], ["12h", "2d"], ["E18", "P0"]])
def test_labels_of_unknown_order_are_refused(values):
    with pytest.raises(spec.DataError, match="ordered categorical"):
        column_times(values)
