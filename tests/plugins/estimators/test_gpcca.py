"""Memberships, the coarse chain and the number of states."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.estimators import GPCCA
from toys import blocks, chain_of, forward_chain, y_shape

METASTABLE = np.array([[0.9, 0.06, 0.04], [0.02, 0.95, 0.03], [0.01, 0.02, 0.97]])


def run(chain, **options):
    notes = []
    return GPCCA(**options).run(chain, fk.context(warn=notes.append)), " ".join(notes)


def block_order(states):
    """The states in the order of the blocks of 40 cells that they stand for."""
    return states.memberships.iloc[::40].idxmax(axis=1).tolist()


@pytest.fixture(scope="module")
def pancreas(reference):
    weights = 0.8 * reference.obsp["ref_velocity"] + 0.2 * reference.obsp["ref_connectivity"]
    return spec.Chain.from_weights(weights, reference.obs_names)


@pytest.fixture(scope="module")
def published(shared):
    return np.load(shared / "reference/pygpcca_test_matrices.npz")


def test_blocks_give_back_their_coarse_chain():
    states, _ = run(blocks(METASTABLE), n_states=3)
    order = block_order(states)
    stationary = np.linalg.matrix_power(METASTABLE, 2000)[0]
    np.testing.assert_allclose(states.memberships[order], np.eye(3).repeat(40, axis=0), atol=1e-6)
    np.testing.assert_allclose(states.coarse.loc[order, order], METASTABLE, atol=1e-6)
    evidence = states.evidence.loc[order]
    np.testing.assert_allclose(evidence["stability"], METASTABLE.diagonal(), atol=1e-6)
    np.testing.assert_allclose(evidence["stationary"], stationary, atol=1e-6)
    np.testing.assert_allclose(evidence["weight"], 1 / 3, atol=1e-6)


def test_several_sinks_share_the_stationary_distribution_by_what_they_absorb():
    states, _ = run(blocks(np.array([[0.8, 0.15, 0.05], [0, 1, 0], [0, 0, 1]])), n_states=3)
    stationary = states.evidence.loc[block_order(states), "stationary"]
    np.testing.assert_allclose(stationary, [0, 1.75 / 3, 1.25 / 3], atol=1e-6)


@given(seed=st.integers(0, 1000), size=st.integers(8, 40), count=st.integers(1, 6))
def test_memberships_partition_the_cells_and_commute_with_the_chain(seed, size, count):
    chain = chain_of(np.random.default_rng(seed).random((size, size)) ** 8)
    states, _ = run(chain, n_states=count)
    memberships = states.memberships.to_numpy()
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_allclose(chain.matrix @ memberships, memberships @ states.coarse, atol=1e-6)


@pytest.mark.parametrize("count", [4, 6, 8, 12])
def test_the_pancreas_is_as_crisp_as_with_pygpcca(pancreas, reference, count):
    states, _ = run(pancreas, n_states=count)
    expected = reference.uns["ref"]
    assert states.details["crispness"] >= expected[f"crispness_{count}"] - 0.01
    np.testing.assert_allclose(
        states.eigenvalues.real, expected["eigenvalues_real"][:count], atol=1e-7
    )
    theirs = np.asarray(reference.obsm[f"ref_memberships_{count}"])
    assert states.details["crispness"] >= np.mean((theirs**2).sum(0) / theirs.sum(0)) - 0.01


def test_the_published_count_matrix(published):
    chain = chain_of(published["count"])
    weighting = dict(zip(chain.cells, published["count"].sum(axis=1), strict=True))
    states, _ = run(
        chain, n_states=(2, 10), n_states_rule="crispness", which="modulus", weighting=weighting
    )
    order = states.memberships.iloc[published["count_chi"].argmax(axis=0)].idxmax(axis=1)
    assert len(states.names) == 3
    np.testing.assert_allclose(states.memberships[order], published["count_chi"], atol=0.01)
    np.testing.assert_allclose(states.coarse.loc[order, order], published["count_Pc"], atol=1e-3)
    weights = states.evidence.loc[order, "weight"]
    np.testing.assert_allclose(weights, published["count_sd_weights"], atol=0.01)


@pytest.mark.parametrize(("which", "key"), [("real", "P_2_LR"), ("modulus", "P_2_LM")])
def test_the_published_cyclic_chain(published, which, key):
    options = {"n_states": (2, 10), "n_states_rule": "crispness", "which": which}
    states, _ = run(chain_of(published["P_2"]), **options)
    scores = states.candidates
    rows = scores.index - 2
    assert len(states.names) == published[f"n_m_{key}"]
    np.testing.assert_allclose(scores["min_chi"], published[f"minChi_{key}"][rows], atol=1e-6)
    assert (scores["crispness"] >= published[f"crispness_values_{key}"][rows] - 0.01).all()
    np.testing.assert_allclose(
        states.eigenvalues[:10], published[f"top_eigenvalues_{key}"][:10], atol=1e-7
    )


@pytest.mark.parametrize("rule", ["eigengap", "min_chi", "crispness"])
def test_the_papers_rules_count_noisy_blocks(rule):
    noise = np.random.default_rng(0).random((160, 160))
    chain = chain_of(noise * np.kron(np.eye(4) + 0.01, np.ones((40, 40))))
    states, _ = run(chain, n_states_rule=rule, n_states=(3, 8))
    assert len(states.names) == 4
    assert states.candidates[rule].idxmax() == 4
    assert states.details["n_states_rule"] == rule


def test_sorting_by_modulus_finds_a_cycle():
    states, _ = run(blocks(np.roll(np.eye(3), 1, axis=1)), n_states=3, which="modulus")
    order = block_order(states)
    np.testing.assert_allclose(states.coarse.loc[order, order], np.roll(np.eye(3), 1, 1), atol=1e-6)


def test_stationary_weighting_weighs_states_by_the_long_run():
    states, _ = run(blocks(METASTABLE), n_states=3, weighting="stationary")
    expected = np.linalg.matrix_power(METASTABLE, 2000)[0]
    weights = states.evidence.loc[block_order(states), "weight"]
    np.testing.assert_allclose(weights, expected, atol=1e-6)


def test_a_split_conjugate_pair_is_explained_and_recorded():
    states, notes = run(blocks(0.9 * np.eye(3) + 0.1 * np.roll(np.eye(3), 1, axis=1)), n_states=2)
    assert "2 states would split a conjugate pair" in notes
    assert (states.details["n_requested"], states.details["n_states"]) == (2, 3)


@pytest.mark.parametrize("count", [20, None])
def test_twenty_weakly_linked_blocks_are_all_found(count):
    rng = np.random.default_rng(0)
    within = sp.block_diag([sp.csr_matrix(rng.random((50, 50))) for _ in range(20)])
    states, _ = run(chain_of(within + sp.random(1000, 1000, 0.002, rng=rng)), n_states=count)
    found = sorted(tuple(set(states.positions(name) // 50)) for name in states.names)
    assert found == [(block,) for block in range(20)]


@pytest.mark.parametrize("count", range(6, 16))
def test_too_many_states_leave_none_empty_and_say_how_many_are_supported(count):
    states, notes = run(forward_chain(y_shape()), n_states=count)
    supported = (states.memberships.max() > 0.5).sum()
    assert states.labels.nunique() == len(states.names) >= count
    assert np.linalg.matrix_rank(states.memberships, tol=1e-3) == len(states.names)
    assert states.details["n_supported"] == supported
    assert (f"support {supported} of" in notes) == (supported < len(states.names))


def test_each_closed_class_gets_a_state_even_if_fewer_were_asked_for():
    states, notes = run(blocks(np.eye(3)), n_states=2)
    assert len(set(block_order(states))) == 3
    assert "raised from 2" in notes


def test_cells_per_state():
    states, _ = run(blocks(METASTABLE), n_states=3, n_cells=7)
    assert states.labels.value_counts().tolist() == [7, 7, 7]


@pytest.mark.parametrize("count", [None, 6])
def test_the_order_of_the_cells_does_not_matter(pancreas, count):
    order = np.random.default_rng(0).permutation(len(pancreas.cells))
    first, _ = run(pancreas, n_states=count)
    second, _ = run(
        spec.Chain(pancreas.matrix[order][:, order], pancreas.cells[order]), n_states=count
    )
    assert (first.terminal, first.initial) == (second.terminal, second.initial)
    assert first.labels.equals(second.labels[pancreas.cells])
    np.testing.assert_allclose(first.memberships, second.memberships.loc[pancreas.cells], atol=1e-5)


def test_memory_is_far_below_cells_by_cells():
    adata = y_shape(n_cells=20_000)
    chain = forward_chain(adata)
    tracemalloc.start()
    states, _ = run(chain)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    fates = [set(adata.obs["clusters"].iloc[states.positions(name)]) for name in states.terminal]
    assert sorted(fates, key=min) == [{"A"}, {"B"}]


@pytest.mark.parametrize("n_states", [0, 61, (5, 3), (2, 3, 4)])
def test_impossible_numbers_of_states_are_refused_at_once(n_states):
    with pytest.raises(spec.OptionError, match="n_states"):
        GPCCA(n_states=n_states)


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (5, {"n_states": 6}, "5 cells cannot form 6 states"),
        (3, {"weighting": {"c0": 1.0, "c1": 0.0}}, "no positive weight for cells 'c1', 'c2'"),
        (100, {}, "100 separate sets of cells"),
    ],
)
def test_what_the_chain_cannot_support_is_refused(size, options, message):
    with pytest.raises(spec.DataError, match=message):
        run(chain_of(np.eye(size)), **options)
