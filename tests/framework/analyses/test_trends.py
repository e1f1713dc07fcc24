import anndata
import attrs
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import scipy.stats

import fatekit as fk
import fatekit_spec as spec
from fatekit.analyses.trends import TrendAnalysis
from fatekit_plugins.preprocessors import Magic
from fatekit_plugins.trend_fitters import Spline
from toys import y_shape

PEAKS = (0.8, 0.2, 0.5)


@pytest.fixture
def adata():
    """The Y with a marker of each branch, a silent gene, and 40 pulses at each of three times."""
    y, rng = y_shape(n_cells=600), np.random.default_rng(0)
    time, clusters = y.obs["time"].to_numpy(), y.obs["clusters"].to_numpy()
    rates = {f"marks_{name}": 0.1 + 20 * (time - 0.4) * (clusters == name) for name in "AB"}
    rates["silent"] = np.zeros(600)
    for peak in PEAKS:
        pulse = 0.2 + 8 * np.exp(-((time - peak) ** 2) / 0.02)
        rates |= {f"pulse_{peak}_{number}": pulse for number in range(40)}
    counts = rng.poisson(pd.DataFrame(rates)).astype(np.float32)
    adata = anndata.AnnData(
        sp.csr_matrix(np.log1p(counts)),
        obs=y.obs,
        obsm=dict(y.obsm),
        obsp=dict(y.obsp),
        layers={"counts": sp.csr_matrix(counts)},
    )
    adata.var_names = list(rates)
    return adata


def fates_of(adata):
    to_a = adata.obs["clusters"].map({"P": 0.5, "A": 1.0, "B": 0.0}).astype(float)
    return pd.DataFrame({"A": to_a, "B": 1 - to_a})


def states_ending_at(adata, **ends):
    """Each branch's terminal state: its cells nearest to the given time."""
    time, clusters = adata.obs["time"], adata.obs["clusters"]
    closeness = {name: (clusters == name) * (1 - abs(time - end)) for name, end in ends.items()}
    return spec.States(memberships=pd.DataFrame(closeness), terminal=list(ends))


def analyse(adata, *, fitter=None, warn=pytest.fail, given=(), **options):
    """Run the analysis on the true time and fates, or on what is `given` in their place."""
    context = fk.context(warn=warn)
    inputs = {
        "states": states_ending_at(adata, A=1, B=1),
        "fates": fates_of(adata),
        "pseudotime": adata.obs["time"],
        "drivers": None,
    }
    analysis = TrendAnalysis(**options)
    analysis.check(adata)
    return analysis.run(
        lambda seen: (fitter or Spline()).run(seen, context),
        adata,
        **inputs | dict(given),
        context=context,
    )


def test_markers_rise_along_their_own_lineage_only(adata):
    trends = analyse(adata, genes=("marks_B", "marks_A"))
    assert list(trends.genes) == ["marks_B", "marks_A"]
    np.testing.assert_allclose(trends["A"].mean[:, -1], [0.1, np.log(13)], atol=0.25)
    np.testing.assert_allclose(trends["B"].mean[:, -1], [np.log(13), 0.1], atol=0.25)


def test_the_leading_drivers_are_fitted_by_default_and_not_tested(adata):
    drivers = pd.DataFrame(
        {"state": list("AABB"), "gene": ["marks_A", "silent", "marks_B", "silent"]}
    )
    trends = analyse(adata, n_drivers=1, given={"drivers": drivers})
    assert list(trends.genes) == ["marks_A", "marks_B"]
    assert list(trends.tables()) == ["trends", "trend_genes"]
    only_b = analyse(adata, n_drivers=1, lineages=("B",), given={"drivers": drivers})
    assert (list(only_b.lineages), list(only_b.genes)) == (["B"], ["marks_B"])


def test_without_fates_there_is_one_lineage_with_rising_and_falling_genes(adata):
    trends = analyse(adata, n_drivers=1, given={"states": None, "fates": None})
    assert list(trends.lineages) == ["all"]
    assert [gene[:9] for gene in trends.genes] == ["pulse_0.8", "pulse_0.2"]


def test_a_lineage_ends_at_its_terminal_cells(adata):
    trends = analyse(adata, given={"states": states_ending_at(adata, A=0.7, B=1)})
    assert [trends[name].time[-1] for name in "AB"] == pytest.approx([0.74, 0.99], abs=0.03)


def test_terminal_cells_at_the_start_of_pseudotime_do_not_cut_the_lineage(adata):
    warnings = []
    trends = analyse(adata, warn=warnings.append, given={"pseudotime": -adata.obs["time"]})
    assert np.ptp(trends["A"].time) > 0.95
    assert "check the root" in warnings[0]


def test_a_chain_that_starts_late_in_pseudotime_is_pointed_out(adata):
    warnings, states = [], states_ending_at(adata, P=0, A=1, B=1)
    analyse(adata, given={"states": attrs.evolve(states, initial=["P"], terminal=["A", "B"])})
    reversed_ = attrs.evolve(states, initial=["A"], terminal=["P", "B"])
    analyse(adata, warn=warnings.append, given={"states": reversed_})
    assert "starts in 'A', late in pseudotime" in warnings[0]


def test_a_missing_layer_is_refused_with_the_remedy(adata):
    pipeline = fk.Pipeline.load("fates-pseudotime", {"pseudotime.root": "c0"})
    with pytest.raises(spec.DataError, match="Add the preprocessor that makes it"):
        pipeline.set({"trends.layer": "magic"}).run(adata)


def test_trends_iterate_over_their_lineages(adata):
    trends = analyse(adata, genes=("marks_A",))
    assert list(trends) == ["A", "B"]
    assert "P" not in trends


def test_cells_without_time_or_fate_are_left_out(adata):
    fates, time = fates_of(adata), adata.obs["time"].copy()
    trunk = np.flatnonzero(time < 0.4)[:20]
    fates.iloc[trunk[:10]], time.iloc[trunk[10:]] = np.nan, np.nan
    holed = analyse(adata, genes=("marks_A",), given={"fates": fates, "pseudotime": time})
    subset = analyse(adata[np.delete(np.arange(600), trunk)], genes=("marks_A",))
    np.testing.assert_allclose(holed["A"].upper, subset["A"].upper)
    pd.testing.assert_frame_equal(holed.tests, subset.tests)


def test_a_lineage_without_pseudotime_is_named_and_the_rest_are_fitted(adata):
    warnings, time = [], adata.obs["time"].mask(adata.obs["clusters"] == "B")
    assert list(analyse(adata, warn=warnings.append, given={"pseudotime": time}).lineages) == ["A"]
    assert "'B' get no trends" in warnings[0]
    with pytest.raises(spec.DataError, match="no span of pseudotime"):
        analyse(adata, given={"pseudotime": 0 * time})


def test_obs_and_obsm_columns_are_fitted_like_genes(adata):
    adata.obs["holed"] = (2 * adata.obs["time"]).mask(np.arange(600) % 3 == 0)
    adata.obs["empty"] = np.nan
    trends = analyse(adata, genes=(), columns=("X_pca", "holed", "empty"))
    curves, time = trends["B"].curves(), trends["B"].time
    np.testing.assert_allclose(curves.loc["holed"], 2 * time, atol=1e-6)
    np.testing.assert_allclose(curves.loc["X_pca:1"], -np.maximum(time - 0.4, 0), atol=0.04)
    assert trends["B"].status == ("ok", "ok", "ok", "invalid")
    differences = trends.tests.query("test == 'difference'").set_index("gene")["qval"]
    assert differences["X_pca:1"] < 1e-10 < 0.01 < differences["X_pca:0"]
    assert differences[["holed", "empty"]].fillna(1).min() > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"genes": ("Marks_a",)}, "Did you mean 'marks_A'"),
        ({"columns": ("tme",)}, "Did you mean 'time'"),
        ({"columns": ("X_pca:7",)}, "no obsm column 'X_pca:7'"),
        ({"columns": ("clusters",)}, "holds no numbers"),
    ],
)
def test_bad_names_are_refused_before_computing(adata, options, message):
    with pytest.raises(spec.DataError, match=message):
        TrendAnalysis(**options).check(adata)


def test_a_misspelt_lineage_is_refused(adata):
    with pytest.raises(spec.OptionError, match="Did you mean 'A'"):
        analyse(adata, lineages=("a",))


def test_cascades_and_clusters_follow_the_peaks(adata):
    trends = analyse(adata, genes="all")
    pulses = [gene.split("_")[1] for gene in trends.cascade("A").index if "pulse" in gene]
    assert pulses == sorted(pulses)
    genes = trends.summary("A").set_index("gene")
    assert genes.loc["silent", "status"] == "constant"
    assert pd.isna(genes.loc["silent", "cluster"])
    curves = trends.cluster_curves("A")
    for number, peak in enumerate(sorted(PEAKS)):
        members = genes.filter(like=f"pulse_{peak}", axis=0)
        assert set(members["cluster"]) == {number}
        np.testing.assert_allclose(members["peak_time"], peak, atol=0.05)
        in_cluster = trends["A"].curves()[genes["cluster"].isin([number])]
        z_scores = scipy.stats.zscore(in_cluster.to_numpy(), axis=1)
        summary = curves.loc[curves["cluster"] == number, ["mean", "sd"]]
        np.testing.assert_allclose(summary, np.c_[z_scores.mean(axis=0), z_scores.std(axis=0)])


def test_nothing_to_cluster_gives_empty_tables(adata):
    tables = analyse(adata, genes=("silent",), cluster=True).tables()
    assert (len(tables["trend_genes"]), len(tables["trend_clusters"])) == (2, 0)


def test_q_values_are_taken_within_each_lineage_or_pair(adata):
    tests = analyse(adata, genes="all", cluster=False).tests.dropna(subset="pval")
    for _, family in tests.groupby(["test", "lineage"]):
        expected = scipy.stats.false_discovery_control(family["pval"])
        np.testing.assert_allclose(family["qval"], expected)
    assert set(tests.query("test == 'difference' and qval < 0.01")["gene"]) == {
        "marks_A",
        "marks_B",
    }


@pytest.mark.parametrize("imputed", ["all", ("pulse_0.5_3", "marks_B", "marks_A")])
def test_tests_ignore_the_layer_that_is_drawn(adata, imputed):
    adata, genes = Magic(genes=imputed).run(adata, fk.context()), ("pulse_0.5_3", "marks_B")
    plain, smooth = analyse(adata, genes=genes), analyse(adata, genes=genes, layer="magic")
    pd.testing.assert_frame_equal(smooth.tests, plain.tests)
    assert 0.01 < np.abs(smooth["B"].mean - plain["B"].mean).max() < 0.5


def test_count_families_see_counts_and_the_depth_of_all_genes(adata):
    depth = np.where(adata.obs["time"] > 0.5, 3, 1)
    counts = np.random.default_rng(0).poisson(4 * depth[:, None], adata.shape)
    adata.layers["counts"] = counts
    trends = analyse(adata, fitter=Spline(family="poisson"), genes=("silent",))
    np.testing.assert_allclose(trends["A"].mean, np.median(counts.mean(axis=1)), rtol=0.25)


def test_trends_survive_saving(tmp_path):
    changes = {"cluster_key": "clusters", "trends.genes": "all", "trends.columns": ["day"]}
    result = fk.Pipeline.load("fates", changes).run(fk.demo_data())
    result.save(tmp_path)
    restored = fk.read(tmp_path).trends.tables()
    for name, table in result.trends.tables().items():
        pd.testing.assert_frame_equal(restored[name], table, check_dtype=False)
        assert pd.read_csv(tmp_path / f"{name}.csv").shape == table.shape


def is_transient(curve):
    peak = curve.max()
    return max(curve.iloc[0], curve.iloc[-1]) < 0.6 * peak


def test_pancreas_regulators(read_data):
    regulators = {"Alpha": "Arx", "Beta": "Pdx1", "Delta": "Hhex"}
    changes = {
        "cluster_key": "clusters",
        "estimator.n_states": 12,
        "estimator.terminal": ["Alpha", "Beta", "Delta", "Epsilon"],
        "trends.genes": [*regulators.values(), "Neurog3", "Pax4"],
    }
    trends = fk.Pipeline.load("fates", changes).run(read_data("pancreas_2531")).trends
    for lineage, gene in regulators.items():
        curves = {name: trends[name].curves().loc[gene] for name in regulators}
        ends = pd.Series({name: curve.iloc[-1] for name, curve in curves.items()})
        assert ends.idxmax() == lineage
        assert ends[lineage] > 1.5 * curves[lineage].iloc[:25].mean()
    assert is_transient(trends["Beta"].curves().loc["Neurog3"])
    assert is_transient(trends["Beta"].curves().loc["Pax4"])
    assert (trends.tests.query("test == 'change' and lineage == 'Beta'")["qval"] < 0.01).sum() >= 3


def test_endoderm_time_course(read_data):
    pipeline = fk.Pipeline(
        pseudotime=fk.pseudotime("dpt", root="0"),
        trend_fitter=fk.trend_fitter("spline"),
        trends={"genes": ["SOX17", "T", "NANOG"]},
        cluster_key="hours",
    )
    trends = pipeline.run(read_data("chu16_endoderm_100tf")).trends
    cascade = trends.cascade("all")
    assert list(cascade.index) == ["NANOG", "T", "SOX17"]
    assert cascade.loc["NANOG"].iloc[0] - cascade.loc["NANOG"].iloc[-1] > 0.7
    assert is_transient(cascade.loc["T"])
    assert cascade.loc["SOX17"].iloc[-1] - cascade.loc["SOX17"].iloc[0] > 0.7
    assert (trends.tests["qval"] < 1e-10).all()
