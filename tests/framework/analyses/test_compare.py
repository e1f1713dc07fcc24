import numpy as np
import pandas as pd
import pytest
import scipy.stats
from anndata import AnnData

import fatekit as fk
from fatekit.analyses.compare import Compare
from fatekit.findings import Findings
from fatekit_plugins.datasets import Simulated
from fatekit_spec import DataError

BY_SAMPLE = {"condition_key": "condition", "sample_key": "sample"}
SHIFT = (70, 30)


def simulate(seed, treated_shares=(50, 50), **options):
    simulator = Simulated(shares=(50, 50), treated_shares=treated_shares, **options)
    sample = simulator.run(None, fk.context(seed=seed))
    return sample.inputs[0], sample.truth.inputs[0]


def compare(adata, fates, time=None, corrected=(), **options):
    """Returns the effects and the cautions, for fates that are given."""
    cautions = []
    context = fk.context(cluster_key="clusters", warn=cautions.append)
    found = Findings(fates=fates, pseudotime=time)
    return Compare(**BY_SAMPLE | options).run(adata, found, None, corrected, context), cautions


def table(**samples):
    """Takes sample=(condition, chance of A, batch), and gives each sample 20 cells."""
    rows = pd.DataFrame.from_dict(samples, "index", columns=["condition", "A", "batch"])
    obs = rows.loc[rows.index.repeat(20)].rename_axis("sample").reset_index().rename(index=str)
    return AnnData(obs=obs), pd.DataFrame({"A": obs["A"], "B": 1 - obs["A"]})


@pytest.fixture
def litters():
    """Litters differ far more than the conditions, which differ by about 0.05."""
    return table(
        k1=("KO", 0.26, "x"),
        k2=("KO", 0.55, "y"),
        k3=("KO", 0.84, "z"),
        w1=("WT", 0.2, "x"),
        w2=("WT", 0.5, "y"),
        w3=("WT", 0.8, "z"),
    )


@pytest.fixture(scope="module")
def knockout():
    """Three samples against three, in which one gene is also four times as high."""
    adata, _ = simulate(0, (80, 20), replicates=3, n_cells=200)
    counts = adata.X.toarray()
    counts[adata.obs["condition"] == "treated", adata.var_names.get_loc("Housekeeping-1")] *= 4
    adata.X = counts
    genes = ["Housekeeping-1", "Housekeeping-2", "Progenitor-1"]
    return fk.Pipeline.load("fates", {"compare": BY_SAMPLE, "trends.genes": genes}).run(adata)


def test_false_positives_are_near_five_percent_where_a_test_of_cells_fails():
    ours, by_cell = [], []
    for seed in range(200):
        adata, truth = simulate(seed, replicates=3, n_cells=50, n_genes=50, sample_noise=0.5)
        effects, _ = compare(adata, truth.fates, truth.time)
        ours.append([effects.fates["pval"][0], effects.progress["pval"][0]])
        by_cell.append(scipy.stats.ttest_ind(*np.split(truth.fates["Alpha"].to_numpy(), 2)).pvalue)
    assert np.mean(np.less(ours, 0.05), axis=0) == pytest.approx(0.05, abs=0.03)
    assert np.mean(np.less(by_cell, 0.05)) > 0.3


def test_a_shift_to_seventy_thirty_is_found_with_four_samples_a_side():
    runs = (simulate(seed, SHIFT, replicates=4, n_cells=500, n_genes=50) for seed in range(15))
    alpha = pd.DataFrame(compare(adata, truth.fates)[0].fates.iloc[0] for adata, truth in runs)
    assert (alpha["qval"] < 0.05).mean() >= 0.8
    assert alpha["effect"].mean() == pytest.approx(0.2, abs=0.03)


def test_three_samples_against_three_reach_significance_through_the_pipeline(knockout):
    tests = knockout.comparison.fates.set_index("state")
    assert 0 < tests["ci_low"]["Alpha"] < tests["effect"]["Alpha"] < tests["ci_high"]["Alpha"]
    assert (tests["qval"] < 0.05).all()


def test_the_changed_gene_stands_out_and_its_curves_show_it(knockout):
    effects = knockout.comparison
    changed = effects.genes["gene"] == "Housekeeping-1"
    assert (effects.genes["effect"][changed] > 0.7).all()
    assert (effects.genes["qval"][changed] < 0.01).all()
    assert (effects.genes["effect"][~changed].abs() < 0.25).all()
    control, treated = (effects.trends[name]["Alpha"].curves() for name in effects.conditions)
    assert (treated - control).mean(axis=1).tolist() == pytest.approx([1.1, 0, 0], abs=0.25)


def test_it_is_saved_and_read_back(knockout, tmp_path):
    knockout.save(tmp_path, report=False)
    saved = pd.read_csv(tmp_path / "comparison.csv")
    assert list(saved)[:6] == ["state", "effect", "ci_low", "ci_high", "pval", "qval"]
    again = fk.read(tmp_path).comparison.tables()
    assert len(again) == 5
    for name, rows in knockout.comparison.tables().items():
        pd.testing.assert_frame_equal(again[name], rows)


@pytest.mark.parametrize(
    ("change", "is_reused"),
    [
        ({"drivers.confidence_level": 0.95}, True),
        ({"trends.genes": ["Alpha-1"]}, False),
        ({"pseudotime.root": "Alpha"}, False),
        ({"estimator.rename": {"Alpha": "A"}}, False),
    ],
)
def test_it_is_reused_only_while_its_inputs_stay(knockout, change, is_reused):
    assert (knockout.revise(change).comparison is knockout.comparison) == is_reused


def test_a_shift_towards_a_longer_lineage_is_no_progress_but_a_head_start_is():
    adata, truth = simulate(0, (90, 10), replicates=4, n_cells=500, n_genes=50, sample_noise=0)
    stretched = truth.time * (1 + truth.fates["Alpha"])
    by_condition = stretched.groupby(adata.obs["condition"], observed=True).mean()
    assert by_condition["treated"] > 1.2 * by_condition["control"]
    assert abs(compare(adata, truth.fates, stretched)[0].progress["effect"][0]) < 0.1
    ahead = truth.time + 0.2 * (adata.obs["condition"] == "treated")
    progress = compare(adata, truth.fates, ahead)[0].progress.iloc[0]
    assert progress["effect"] == pytest.approx(0.18, abs=0.04)
    assert progress["pval"] < 0.001


def test_clusters_restrict_the_cells_that_are_compared():
    adata, truth = simulate(0, SHIFT, replicates=2, n_cells=200, n_genes=50)
    effects, _ = compare(adata, truth.fates, clusters=("Progenitor",))
    early = truth.fates[adata.obs["clusters"] == "Progenitor"]
    means = early.groupby(adata.obs["sample"], observed=True).mean()
    np.testing.assert_allclose(effects.sample_fates, means)


@pytest.mark.parametrize("sample_key", ["sample", None])
def test_one_sample_a_condition_gives_effects_and_says_why_no_more(sample_key):
    effects, cautions = compare(*table(a=("WT", 0.5, ""), b=("KO", 0.7, "")), sample_key=sample_key)
    assert effects.fates["effect"].tolist() == pytest.approx([0.2, -0.2])
    assert effects.fates[["ci_low", "ci_high", "pval", "qval"]].isna().all(axis=None)
    assert "has one sample" in cautions[-1]


@pytest.mark.parametrize(
    "blocks", [{"pair_key": "batch"}, {"batch_key": "batch"}, {"corrected": ["batch"]}]
)
def test_pairs_and_batches_reveal_what_their_spread_hides(litters, blocks):
    assert compare(*litters)[0].fates["pval"][0] > 0.5
    effects, cautions = compare(*litters, **blocks)
    paired = scipy.stats.ttest_1samp([0.06, 0.05, 0.04], 0).pvalue
    assert effects.fates.loc[0, ["effect", "pval"]].tolist() == pytest.approx([0.05, paired])
    assert not cautions


def test_samples_that_hold_both_conditions_are_their_own_pairs(litters):
    effects, cautions = compare(*litters, sample_key="batch")
    pd.testing.assert_frame_equal(effects.fates, compare(*litters, pair_key="batch")[0].fates)
    assert "within samples" in cautions[0]


def test_a_few_mislabelled_cells_do_not_turn_the_design_into_pairs(litters):
    adata, fates = litters
    expected = compare(adata, fates)[0].fates
    adata.obs.loc[adata.obs_names[:2], "condition"] = "WT"
    pd.testing.assert_frame_equal(compare(adata, fates)[0].fates, expected)


def test_every_condition_is_compared_with_the_reference():
    adata, fates = table(
        a1=("a", 0.1, ""), a2=("a", 0.2, ""), b=("b", 0.5, ""), c1=("c", 0.8, ""), c2=("c", 0.9, "")
    )
    tests = compare(adata, fates, reference="c")[0].fates.query("state == 'A'")
    assert dict(zip(tests["condition"], tests["effect"], strict=True)) == pytest.approx(
        {"a": -0.7, "b": -0.35}
    )
    assert tests["pval"].notna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("declared", "has_pvalues"),
    [({}, True), ({"batch_key": "batch"}, False), ({"corrected": ["batch"]}, False)],
)
def test_a_batch_confounded_with_the_condition_is_named(litters, declared, has_pvalues):
    adata, fates = litters
    adata.obs["batch"] = adata.obs["condition"].map({"WT": "May", "KO": "June"})
    effects, cautions = compare(adata, fates, **declared)
    assert "confounded with the condition: 'WT' has 'May'; 'KO' has 'June'" in cautions[0]
    assert effects.fates["effect"][0] == pytest.approx(0.05)
    assert effects.fates["pval"].notna().all() == has_pvalues


def test_correcting_by_sample_is_cautioned_against_and_leaves_the_test_as_it_is(litters):
    effects, cautions = compare(*litters, corrected=["sample"])
    assert "removes real differences" in cautions[0]
    pd.testing.assert_frame_equal(effects.fates, compare(*litters)[0].fates)


def test_the_pipeline_tells_it_of_the_batches_that_neighbors_removed():
    adata, _ = simulate(0, replicates=2, n_cells=100)
    adata.obs["run"] = adata.obs["condition"].cat.rename_categories(["May", "June"])
    changes = {"compare": BY_SAMPLE, "preprocessor.neighbors.batch_key": "run"}
    notes = fk.Pipeline.load("fates", changes).run(adata).record.notes
    assert any("obs['run'] are confounded" in note for note in notes)


def test_a_condition_that_lies_apart_from_the_root_is_reported_and_stops_nothing():
    adata, _ = simulate(0, replicates=2, n_cells=150, batch_effect=3)
    adata.obs["condition"] = adata.obs["batch"]
    changes = {"compare": BY_SAMPLE, "pseudotime.root": "cell_1"}
    result = fk.Pipeline.load("fates", changes).run(adata)
    assert list(result.comparison.trends) == ["batch_1"]
    assert any("'batch_2' gets no trends" in note for note in result.record.notes)


def test_small_samples_and_unlabelled_cells_are_left_out_and_reported(litters):
    adata, fates = litters
    adata.obs.loc[adata.obs_names[:15], "condition"] = None
    effects, cautions = compare(adata, fates)
    assert effects.fates["effect"][0] == pytest.approx((0.55 + 0.84) / 2 - 0.5)
    assert "15 cells lack" in cautions[0]
    assert "'k1' have fewer than 10" in cautions[1]


def test_no_sample_with_enough_cells_gives_no_effect(litters):
    effects, cautions = compare(*litters, min_cells=21, batch_key="batch")
    assert effects.fates["effect"].isna().all()
    assert "no sample with enough cells" in cautions[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"condition_key": "conditon"}, "Did you mean 'condition'"),
        ({"condition_key": "study"}, "needs two conditions"),
        ({"sample_key": "barcode"}, "never a cell"),
        ({"reference": "contrl"}, "Did you mean 'control'"),
        ({"clusters": ["Progenitors"]}, "Did you mean 'Progenitor'"),
        ({"pair_key": "clusters"}, "exactly one value"),
        ({"pair_key": "sample"}, "pairs none"),
    ],
)
def test_a_bad_design_is_refused_before_any_step(options, message, caplog):
    adata, _ = simulate(0, replicates=2, n_cells=50, n_genes=50)
    adata.obs["study"], adata.obs["barcode"] = "one", adata.obs_names
    with caplog.at_level("INFO", "fatekit"), pytest.raises(DataError, match=message):
        fk.Pipeline.load("fates", {"compare": BY_SAMPLE | options}).run(adata)
    assert "Running" not in caplog.text
