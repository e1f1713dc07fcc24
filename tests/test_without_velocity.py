"""Whole pipelines on real data: those that need no velocities, and the paper's recipe."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

import fatekit as fk
import fatekit_spec as spec
from toys import y_shape

LARRY_FATES = ["Monocyte", "Neutrophil", "Baso"]


def run(preset, adata, cluster_key, changes=None):
    settings = {"cluster_key": cluster_key, "trend_fitter": False, **(changes or {})}
    return fk.Pipeline.load(preset, settings).run(adata)


def fates_by_cluster(result):
    """Add up the states that share a cluster, such as DCs_1 and DCs_2, or Mono_1 and Mono_2."""
    return result.fates.T.groupby(lambda state: state.split("_")[0]).sum().T


@pytest.mark.parametrize("seed", range(10))
def test_fates_along_a_pseudotime_are_probabilities(seed):
    adata = y_shape(seed)
    pipeline = fk.Pipeline(
        kernel=fk.kernel("pseudotime", time_key="time"),
        estimator=fk.estimator("gpcca"),
        cluster_key="clusters",
    )
    fates = fates_by_cluster(pipeline.run(adata))
    assert set(fates) == {"A", "B"}
    assert ((fates >= 0) & (fates <= 1 + 1e-12)).all(axis=None)
    np.testing.assert_allclose(fates.sum(axis=1), 1, atol=1e-8)


@pytest.mark.parametrize(
    ("preset", "changes"),
    [("fates-pseudotime", {"pseudotime.root": "Progenitor"}), ("fates-realtime", {})],
)
def test_presets_find_the_simulated_fates(preset, changes):
    states = run(preset, fk.demo_data(), "clusters", changes).states
    assert set(states.terminal) == {"Alpha", "Beta", "Gamma"}
    assert states.initial == ("Progenitor",)


def test_cytotrace_finds_the_fates_of_cells_that_switch_genes_off():
    cells, rng = y_shape(n_cells=600).obs, np.random.default_rng(0)
    time, branch = cells["time"].to_numpy()[:, None], cells["clusters"].to_numpy()[:, None]
    shared = 2 * (time < rng.uniform(0, 1.3, 400))
    markers = 20 * (time - 0.4) * (branch == np.repeat(["A", "B"], 30))
    adata = anndata.AnnData(rng.poisson(np.hstack([shared, markers.clip(0)])), obs=cells)
    states = run("fates-cytotrace", adata, "clusters").states
    assert (set(states.terminal), states.initial) == ({"A", "B"}, ("P",))


def test_the_pseudotime_preset_asks_for_a_root():
    with pytest.raises(spec.DataError, match=r"pseudotime\.root"):
        run("fates-pseudotime", fk.demo_data(), "clusters")


def test_paul_has_erythroid_and_myeloid_fates(read_data):
    adata = read_data("paul15_mouse")
    changes = {"pseudotime.root": "Multipotent progenitors"}
    fates = fates_by_cluster(run("fates-pseudotime", adata, "cell_type", changes))
    myeloid = fates.filter(["Monocytes", "Neutrophils", "Basophils"]).sum(axis=1)
    types = adata.obs["cell_type"]
    assert fates["Erythrocyte"][types == "Erythrocyte"].mean() > 0.8
    assert myeloid[types.isin(["Monocytes", "Neutrophils"])].mean() > 0.8


@pytest.mark.parametrize("pseudotime", ["dpt", "palantir"])
def test_setty_has_erythroid_monocyte_dendritic_and_lymphoid_fates(read_data, pseudotime):
    changes = {
        "preprocessor.neighbors.use_rep": "X_palantir",
        "pseudotime.use": pseudotime,
        "pseudotime.root": "HSC_1",
    }
    result = run("fates-pseudotime", read_data("setty19_human_12genes"), "cell_type", changes)
    assert set(fates_by_cluster(result)) - {"Mega"} == {"Ery", "Mono", "DCs", "CLP"}


def clone_scores(fates, cells):
    """For each fate: how well it tells which undifferentiated cells' clones later reach it."""
    mature = cells[cells["cell_type"] != "undiff"]
    pairs = (
        cells[cells["cell_type"] == "undiff"].reset_index(names="cell").merge(mature, on="clone")
    )
    pairs = pairs[pairs["day_y"] > pairs["day_x"]]
    reaches = pd.crosstab(pairs["cell"], pairs["cell_type_y"]) > 0
    scores = {}
    for fate in LARRY_FATES:
        chances = fates.loc[reaches.index, fate]
        hits, misses = chances[reaches[fate]], chances[~reaches[fate]]
        scores[fate] = mannwhitneyu(hits, misses).statistic / (len(hits) * len(misses))
    return pd.Series(scores, name=f"AUROC of {len(reaches)} cells")


@pytest.mark.parametrize(
    ("preset", "changes"),
    [("fates-pseudotime", {"pseudotime.root": "undiff"}), ("fates-realtime", {})],
)
def test_larry_fates_predict_what_clones_become(read_data, preset, changes):
    adata = read_data("larry_weinreb20_781")
    fates = run(preset, adata, "cell_type", changes | {"estimator.terminal": LARRY_FATES}).fates
    assert clone_scores(fates, adata.obs).mean() > 0.7


def agreement_with_the_paper(fates, pancreas):
    assert set(fates) == {"Alpha", "Beta", "Delta", "Epsilon"}
    return fates.corrwith(pancreas.obsm["ref_fates_deterministic"]).mean()


def test_the_papers_recipe_on_ready_dynamical_velocities(read_data, reference):
    fates = run("fates", reference, "clusters", {"estimator.n_states": 12}).fates
    assert agreement_with_the_paper(fates, read_data("pancreas_2531")) >= 0.86


@pytest.mark.needs("scvelo")
def test_the_papers_recipe_from_counts(read_data):
    pancreas = read_data("pancreas_2531")
    fates = run("fates-paper", pancreas, "clusters").fates
    assert agreement_with_the_paper(fates, pancreas) >= 0.86
