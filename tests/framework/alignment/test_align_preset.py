"""The preset from counts to alignment, on simulated and real data."""

import numpy as np
import pandas as pd
import pytest

import fatekit as fk
import fatekit_spec as spec

ROOT = "trajectory_builder.root"
SIMULATED = {"cluster_key": "clusters", ROOT: "prog0_early"}
BLOOD = {"cluster_key": "cell_type", ROOT: ["Multipotent progenitors", "undiff"]}


def align(inputs, changes):
    return fk.Pipeline.load("align", {"alignment.n_resamples": 2} | changes).run(*inputs)


def alignment_of(result):
    return result.alignment.comparisons[0].alignment


def trajectory_conservation(result, inputs):
    """The ATC score of the CAPITAL paper."""
    correlations = [
        times.corr(adata.obs["true_time"], method="spearman")
        for warping in alignment_of(result).warpings.values()
        for times, adata in zip(warping.times, inputs, strict=True)
    ]
    return (np.mean(correlations) + 1) / 2


def commonest(result, index, key):
    """The commonest label in each node."""
    labels = result[index].data.obs[key].groupby(result[index].trajectory.groups, observed=True)
    return labels.agg(lambda own: own.mode().iloc[0])


def matched_ends(result, key):
    first, second = commonest(result, 0, key), commonest(result, 1, key)
    return sorted((first[a[-1]], second[b[-1]]) for a, b in alignment_of(result).lineages.values())


@pytest.fixture(scope="module")
def halves(read_data):
    pancreas = read_data("pancreas_2531")
    return pancreas[::2].copy(), pancreas[1::2].copy()


@pytest.mark.parametrize("biology", range(3))
@pytest.mark.parametrize("drop_fate", [False, True])
def test_replicates_match_cluster_for_cluster(simulate, biology, drop_fate):
    inputs = simulate(2000, 500, 4, 1, biology), simulate(2000, 500, 4, 2, biology, drop_fate)
    result = align(inputs, SIMULATED)
    first, second = (set(adata.obs["clusters"]) for adata in inputs)
    assert len(first - second) == 2 * drop_fate
    assert set(alignment_of(result).pairs) == {(c, c if c in second else None) for c in first}
    assert trajectory_conservation(result, inputs) >= 0.95


@pytest.mark.parametrize("builder", ["mst", "paga", "fate_tree"])
def test_replicates_align_without_clusters_or_root(simulate, builder):
    inputs = [simulate(2000, 500, 3, seed, 4) for seed in (1, 2)]
    result = align(inputs, {"trajectory_builder.use": builder})
    fates = sorted(inputs[0].uns["truth"]["terminal"])
    assert matched_ends(result, "branch") == [(fate, fate) for fate in fates]
    assert trajectory_conservation(result, inputs) >= 0.95


def test_a_part_is_aligned_to_its_place_in_the_whole(simulate):
    whole, other = (simulate(2500, 500, 4, seed) for seed in (1, 2))
    part = other[other.obs["branch"].isin(["prog3", "fate5", "fate6"])].copy()
    changes = {ROOT: ["prog0_early", "prog3_early"], "aligner.tree_dp.local": True}
    result = align([whole, part], SIMULATED | changes)
    assert set(alignment_of(result).pairs) == {(c, c) for c in part.obs["clusters"]}
    times = [result.alignment.annotations(side)["aligned_pseudotime"] for side in (0, 1)]
    medians = [
        t.groupby(a.obs["clusters"], observed=True).median()
        for t, a in zip(times, (whole, part), strict=True)
    ]
    assert (medians[0] - medians[1]).abs().max() < 0.05


def test_paul_and_larry_pair_like_with_like(read_data):
    result = align(map(read_data, ["paul15_mouse", "larry_weinreb20_781"]), BLOOD)
    matches = alignment_of(result).matches
    assert matches["Erythrocyte"] == "Erythroid"
    assert matches["Neutrophils"] == "Neutrophil"
    assert matches["Megakaryocytes"] == "Meg"
    profiles = result.alignment.comparisons[0].profiles
    for lineage, marker in {"Megakaryocytes/Meg": "Pf4", "Erythrocyte/Erythroid": "Car2"}.items():
        for curve in (side[marker] for side in profiles[lineage]):
            assert curve.iloc[-1] > 0.6 * curve.max()


def test_an_ortholog_table_joins_two_species(read_data, shared):
    path = shared / "data/orthologs_mouse_human.csv.gz"
    to_human = pd.read_csv(path).drop_duplicates("human").groupby("mouse")["human"].first()
    larry = read_data("larry_weinreb20_781")
    larry = larry[:, larry.var_names.isin(to_human.index)].copy()
    larry.var_names = to_human[larry.var_names].to_numpy()
    result = align([read_data("paul15_mouse"), larry], BLOOD | {"alignment.orthologs": str(path)})
    assert alignment_of(result).matches["Erythrocyte"] == "Erythroid"
    genes = result.alignment.tables()["gene_scores"].loc[["Car2"]].set_index("lineage")
    assert genes.loc["Erythrocyte/Erythroid", ["partner", "group", "specific"]].tolist() == [
        "CA2",
        "both_up",
        True,
    ]


def test_two_halves_of_the_pancreas_align_with_no_root_given(halves):
    alignment = alignment_of(align(halves, {"cluster_key": "clusters"}))
    assert alignment.pairs[0] == ("Ngn3 low EP", "Ngn3 low EP")
    assert set(alignment.pairs) == {(name, name) for name in halves[0].obs["clusters"]}


def test_the_order_of_the_cells_does_not_matter(simulate):
    first, second = (simulate(600, 300, 2, seed) for seed in (1, 2))
    second.obs.loc[second.obs_names[:20], "clusters"] = np.nan
    order = np.random.default_rng(0).permutation(600)
    plain, shuffled = (align([first, own], SIMULATED) for own in (second, second[order].copy()))
    assert alignment_of(plain).pairs == alignment_of(shuffled).pairs
    times = [r.alignment.annotations(1)["aligned_pseudotime"] for r in (plain, shuffled)]
    assert times[0].isna().sum() == 20
    np.testing.assert_allclose(times[0].iloc[order], times[1], atol=0.02)


def test_data_without_direction_is_asked_for_a_root(read_data):
    with pytest.raises(spec.DataError, match=ROOT):
        align([read_data("paul15_mouse")] * 2, {})


def test_a_single_cluster_is_matched(simulate):
    inputs = [simulate(300, 200, 1, seed) for seed in (1, 2)]
    alignment = alignment_of(align(inputs, {"cluster_key": "branch", ROOT: "fate0"}))
    assert alignment.pairs == (("fate0", "fate0"),)


def test_two_stimulations_align_as_a_linear_pair(read_data):
    inputs = [read_data(f"shalek14_{stimulus}") for stimulus in ("pam", "lps")]
    document = {"pseudotime": {"use": "column", "time_key": "time"}, "aligner": [{"use": "dtw"}]}
    aligned = fk.Pipeline(**document).run(*inputs).alignment
    times = aligned.annotations(1)["aligned_pseudotime"]
    assert times.corr(inputs[1].obs["time"], method="spearman") > 0.99
    # These inflammatory genes peak and fall under LPS, but stay on under PAM.
    genes = aligned.tables()["gene_scores"]
    assert (genes["trend_first"] > genes["trend_second"]).mean() > 0.8
