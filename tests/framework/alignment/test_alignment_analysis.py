import json

import anndata
import numpy as np
import pandas as pd
import pytest
from tslearn.metrics import dtw

import fatekit as fk
import fatekit_spec as spec
from fatekit.analyses.alignment import AlignmentAnalysis
from fatekit.analyses.alignment.matching import matched_sides
from fatekit_plugins.aligners import DynamicTimeWarping, TreeAlignment
from fatekit_plugins.pseudotimes import Column
from sides import linear, switch, tree_of

TIME = np.linspace(0, 1, 600)


def analyse(*sides, aligners=(DynamicTimeWarping(),), warn=pytest.fail, **options):  # noqa: B008
    context = fk.context(pseudotime=Column(), warn=warn)

    def align(first, second, *, first_only=False):
        alignment = None
        for aligner in aligners[:1] if first_only else aligners:
            alignment = aligner.run(first, second, alignment, context)
        return alignment

    datasets = [(side.adata, side.trajectory) for side in sides]
    return AlignmentAnalysis(**options).run(align, datasets, context)


def with_genes(*names, detected=None):
    values = np.arange(4)[:, None] < np.array(detected or [4] * len(names))
    adata = anndata.AnnData(values.astype(float), var=pd.DataFrame(index=list(names)))
    return adata, spec.Trajectory.single(adata.obs_names)


def partners(first, second, orthologs=None):
    return matched_sides(first, second, orthologs)[1].adata.var["partner"].to_dict()


def clustered(parents, centroids, seed, noise=0.3):
    tree = tree_of(parents, cells_each=30)
    values = np.random.default_rng(seed).normal(np.repeat(centroids, 30, axis=0), noise)
    return spec.Side(anndata.AnnData(values, obs=pd.DataFrame(index=tree.groups.index)), tree)


@pytest.fixture(scope="module")
def genes():
    rise, rare = switch(TIME, 0.4), 1.0 * np.isin(np.arange(600), [5, 300, 590])
    pulse = rise - switch(TIME, 0.6)
    first = linear(
        TIME, offset=rise, late=rise, bent=rise, reverse=rise, lost=rise, rare=rare, fixed=1.0
    )
    changed = {"offset": rise + 0.1, "late": switch(TIME, 0.55), "bent": pulse, "reverse": 1 - rise}
    second = linear(TIME, seed=1, lost=0.0, rare=rare, fixed=1.0, **changed)
    aligner = DynamicTimeWarping(genes=tuple(f"g{k}" for k in range(30)))
    return analyse(first, second, aligners=[aligner]).tables()["gene_scores"]


def test_an_offset_is_a_difference_of_level_alone(genes):
    assert genes.loc["offset", ["level", "shape", "timing"]].tolist() == pytest.approx(
        [0.1, 0, 0], abs=0.01
    )


def test_a_delay_is_a_difference_of_timing_and_not_of_shape(genes):
    assert genes.loc["late", ["shape", "timing"]].tolist() == pytest.approx([0, 0.15], abs=0.015)


def test_a_pulse_and_a_fall_differ_from_a_rise_in_shape(genes):
    assert genes.loc["reverse", "shape"] > 1.9 > genes.loc["bent", "shape"] > 0.2


def test_genes_are_grouped_by_their_slopes(genes):
    groups = genes.loc[["offset", "reverse", "lost", "rare"], "group"]
    assert groups.tolist() == ["both_up", "opposite", "first_only", "flat"]


def test_genes_with_little_to_go_on_are_flagged(genes):
    flagged = genes[genes["status"] != "ok"]
    assert flagged["status"].to_dict() == {
        "lost": "low_support",
        "rare": "low_support",
        "fixed": "constant",
    }
    assert flagged["shape"].isna().all()


def test_scores_cell_by_cell_equal_those_of_tslearn():
    sides = linear(TIME[::3]), linear(TIME[::-4], seed=1)
    scores = analyse(*sides, gene_scores="cells").tables()["gene_scores"]
    first, second = (
        side.adata.to_df().iloc[side.adata.obs["pseudotime"].argsort()] for side in sides
    )
    first, second = ((table - table.mean()) / table.std(ddof=0) for table in (first, second))
    np.testing.assert_allclose(scores["distance"], [dtw(first[g], second[g]) for g in first])


def test_several_inputs_share_the_axis_of_the_reference():
    backwards = linear(1 - TIME, TIME)
    result = analyse(linear(TIME, TIME**2, seed=1), linear(TIME, 10 * TIME), backwards, reference=2)
    assert np.abs(result.annotations(0)["aligned_pseudotime"] - 10 * TIME).mean() < 0.1
    np.testing.assert_allclose(result.annotations(1)["aligned_pseudotime"], 10 * TIME)
    distances = result.tables()["distances"]
    assert distances.equals(distances.T)
    assert distances.loc[1, 2] < 0.2 * distances.loc[1, 3]
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert [entry["inputs"] for entry in summary["alignments"]] == [[2, 1], [2, 3]]


def test_support_tells_clear_matches_from_a_toss_up():
    centroids = np.random.default_rng(0).normal(size=(4, 60))[[0, 1, 2, 3, 3, 3]]
    sides = (clustered([-1, 0, 0, 0, 0, 0], centroids, seed) for seed in (1, 2))
    support = analyse(*sides, aligners=[TreeAlignment()]).comparisons[0].support
    assert support[["n0", "n1", "n2"]].min() == 1
    assert support[["n3", "n4", "n5"]].mean() < 0.8


def test_unrelated_inputs_draw_a_caution():
    cautions = []
    sides = (clustered([-1, 0, 0], np.zeros((3, 2000)), seed) for seed in (1, 2))
    analyse(*sides, aligners=[TreeAlignment()], warn=cautions.append)
    assert "share no path" in cautions[0]


def test_names_match_without_regard_to_case():
    human, mouse = with_genes("GATA1", "SPI1", "KLF1"), with_genes("Klf1", "Gata1", "Ly6a")
    assert partners(human, mouse) == {"GATA1": "Gata1", "KLF1": "Klf1"}


def test_among_many_orthologs_the_same_name_wins_and_then_the_most_detected():
    rows = [("Ins1", "INS"), ("Ins2", "INS"), ("Ccl3", "CCL3"), ("Ccl3", "CCL3L1"), (None, "X")]
    table = pd.DataFrame(rows, columns=["mouse", "human"])
    human = with_genes("INS", "CCL3", "CCL3L1", detected=[4, 1, 4])
    mouse = with_genes("Ins1", "Ins2", "Ccl3", detected=[2, 3, 4])
    assert partners(human, mouse, table) == {"INS": "Ins2", "CCL3": "Ccl3"}
    assert partners(mouse, human, table) == {"Ins2": "INS", "Ccl3": "CCL3"}


def test_inputs_without_a_shared_gene_show_names_from_both():
    inputs = [with_genes("GATA1")[0], with_genes("ENSMUSG01")[0]]
    with pytest.raises(spec.DataError, match=r"'GATA1'.*'ENSMUSG01'.*orthologs"):
        AlignmentAnalysis().check_inputs(inputs)


def test_a_table_of_other_identifiers_is_refused(tmp_path):
    (table := tmp_path / "orthologs.tsv").write_text("mouse\thuman\nENSMUSG01\tENSG01\n")
    with pytest.raises(spec.DataError, match=r"'GATA1'.*'ENSMUSG01'"):
        AlignmentAnalysis(orthologs=str(table)).check_inputs([with_genes("GATA1")[0]] * 2)


def named(*genes):
    side = linear(TIME, TIME)
    values = np.outer(TIME, 1 + np.arange(len(genes)))
    adata = anndata.AnnData(values, obs=side.adata.obs, var=pd.DataFrame(index=list(genes)))
    return spec.Side(adata, side.trajectory)


@pytest.mark.parametrize("header", ["mouse,entrez\n", ""])
def test_orthologs_may_be_numbers_with_blanks_and_need_no_header(tmp_path, monkeypatch, header):
    (tmp_path / "o.csv").write_text(f"{header}Trp53,7157\nGm1,\nGata1,2623\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert AlignmentAnalysis(orthologs="~/o.csv").files == (str(tmp_path / "o.csv"),)
    result = analyse(named("Trp53", "Gata1"), named("2623", "7157"), orthologs="~/o.csv")
    found = result.tables()["gene_scores"]["partner"]
    assert found.to_dict() == {"Trp53": "7157", "Gata1": "2623"}


def test_a_table_of_orthologs_that_goes_unused_draws_a_caution(tmp_path):
    (table := tmp_path / "o.csv").write_text("mouse,human\nTrp53,TP53\nMpo,MPO\nSox9,SOX9\n")
    sides, cautions = (named("TRP53", "MPO", "SOX9"), named("TP53", "MPO", "SOX9")), []
    analyse(*sides, orthologs=str(table), warn=cautions.append)
    assert ["'human' of the orthologs best" in caution for caution in cautions] == [True]


def test_few_shared_genes_draw_a_caution():
    sides, cautions = (named("Mpo", *(f"{kind}{i}" for i in range(20))) for kind in "ab"), []
    analyse(*sides, warn=cautions.append)
    assert ["share only 1 of 21 genes" in caution for caution in cautions] == [True]
