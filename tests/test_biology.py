"""The presets, with no hints, find what is known about real and simulated data."""

import re

import numpy as np
import pytest

import fatekit as fk

ENDOCRINE = ["Alpha", "Beta", "Delta", "Epsilon"]


def run(adata, cluster_key, preset="fates", **changes):
    changes = {"cluster_key": cluster_key, "trend_fitter": False, **changes}
    return fk.Pipeline.load(preset, changes).run(adata)


@pytest.fixture(scope="module")
def pancreas(read_data):
    return read_data("pancreas_2531")


@pytest.fixture(scope="module")
def result(pancreas):
    return run(pancreas, "clusters")


def roles(result, clusters):
    """The main cluster of each initial and of each terminal state."""
    states = result.states
    main = clusters.astype(str).groupby(states.labels, observed=True).agg(lambda x: x.mode()[0])
    return sorted(main[list(states.initial)]), sorted(main[list(states.terminal)])


def test_the_pancreas_starts_in_ngn3_low_and_ends_in_the_endocrine_types(result, pancreas):
    assert roles(result, pancreas.obs["clusters"]) == (["Ngn3 low EP"], ENDOCRINE)


def test_beta_is_the_dominant_fate_of_ngn3_high_cells(result, pancreas):
    assert result.fates[pancreas.obs["clusters"] == "Ngn3 high EP"].mean().idxmax() == "Beta"


def test_fates_agree_with_the_authors(result, pancreas):
    correlations = result.fates.corrwith(pancreas.obsm["ref_fates_deterministic"])
    assert np.mean(correlations[ENDOCRINE].to_numpy()) >= 0.80


def test_each_hormone_is_a_leading_driver_of_its_fate(result):
    ranked = result.drivers.groupby("state")["gene"].agg(list)
    assert [ranked[fate][0] for fate in ("Alpha", "Delta", "Epsilon")] == ["Gcg", "Sst", "Ghrl"]
    # Most progenitors are bound for Beta before they make insulin, so it is only in the top 1%.
    assert {"Ins1", "Ins2"} & set(ranked["Beta"][:20])


@pytest.mark.parametrize(
    "changes",
    [
        {"kernel.velocity.model": "deterministic"},
        {"preprocessor.neighbors.n_neighbors": 20},
        {"preprocessor.neighbors.n_neighbors": 50},
        {"estimator.n_states": 12},
    ],
    ids=str,
)
def test_the_pancreas_states_do_not_hinge_on_a_setting(pancreas, changes):
    found = roles(run(pancreas, "clusters", **changes), pancreas.obs["clusters"])
    assert found == (["Ngn3 low EP"], ENDOCRINE)


def test_a_fate_that_is_narrowly_missed_is_pointed_out(pancreas, result):
    assert not result.record.notes
    adata = pancreas[np.random.default_rng(202).random(pancreas.n_obs) < 0.9].copy()
    coarse = run(adata, "clusters", **{"preprocessor.neighbors.n_neighbors": 50})
    assert "Delta" not in coarse.states.terminal
    (note,) = coarse.record.notes
    assert set(adata.obs["clusters"][re.findall(r"'([^']+)'", note)]) == {"Delta"}


def test_an_end_too_small_for_a_state_is_not_blamed_on_their_number(pancreas):
    found = run(pancreas, "clusters", **{"kernel.velocity.similarity": "dot_product"})
    (note,) = found.record.notes
    assert "too small to count as terminal" in note


def test_cycling_ductal_cells_are_no_fate(read_data):
    adata = read_data("pancreas_3696")
    assert roles(run(adata, "clusters"), adata.obs["clusters"]) == (["Ductal"], ENDOCRINE)


@pytest.mark.parametrize("n_fates", range(2, 9))
def test_simulated_trees_have_one_terminal_state_a_leaf(simulate, n_fates):
    adata = simulate(2500, 1000, n_fates, seed=0, biology=10 + n_fates)
    leaves = sorted(adata.uns["truth"]["terminal"])
    assert roles(run(adata, "branch"), adata.obs["branch"]) == (["prog0"], leaves)


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        ("sim_dyngen_bifurcating", "lineage", (["sA -> sB"], ["sC -> sEndC", "sD -> sEndD"])),
        ("sim_sergio_ds6_rep0", "cell_type", (["0"], ["3", "4", "5"])),
    ],
)
def test_other_simulators(read_data, name, key, expected):
    adata = read_data(name)
    assert roles(run(adata, key), adata.obs[key]) == expected


def test_paul_has_an_erythroid_and_a_myeloid_fate(read_data):
    adata, root = read_data("paul15_mouse"), "Multipotent progenitors"
    result = run(adata, "cell_type", "fates-pseudotime", **{"pseudotime.root": root})
    initial, terminal = roles(result, adata.obs["cell_type"])
    assert initial == [root]
    assert "Erythrocyte" in terminal
    assert {"Monocytes", "Neutrophils"} & set(terminal)
    assert not {root, "GMP"} & set(terminal)


def test_setty_has_erythroid_monocyte_dendritic_and_lymphoid_fates(read_data):
    adata = read_data("setty19_human_12genes")
    changes = {"pseudotime.root": "HSC_1", "preprocessor.neighbors.use_rep": "X_palantir"}
    result = run(adata, "cell_type", "fates-pseudotime", **changes)
    types = adata.obs["cell_type"].str.partition("_")[0]
    initial, terminal = roles(result, types)
    assert (initial, set(terminal)) == (["HSC"], {"Ery", "Mega", "Mono", "DCs", "CLP"})
