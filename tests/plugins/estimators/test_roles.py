"""Which states are terminal and which are initial."""

import attrs
import numpy as np
import pytest
import scipy.sparse as sp

import fatekit as fk
from fatekit_plugins.estimators import CFLARE, GPCCA
from toys import blocks, chain_of, forward_chain, line, y_shape


def roles(chain, clusters, estimator=GPCCA, **options):
    """The main cluster of each initial and of each terminal state, and the cautions."""
    notes = []
    states = estimator(**options).run(chain, fk.context(warn=notes.append))

    def clusters_of(names):
        members = (list(np.asarray(clusters)[states.positions(name)]) for name in names)
        return sorted(max(cells, key=cells.count) for cells in members)

    return clusters_of(states.initial), clusters_of(states.terminal), " ".join(notes)


def reversed_y(seed=0):
    adata = y_shape(seed)
    adata.obs["time"] *= -1
    return adata


@pytest.mark.parametrize("bias", [1.5, 5, 50])
@pytest.mark.parametrize("seed", range(3))
def test_a_fork_has_one_origin_and_two_fates_however_strong_the_drift(seed, bias):
    adata = y_shape(seed)
    assert roles(forward_chain(adata, bias), adata.obs["clusters"]) == (["P"], ["A", "B"], "")


@pytest.mark.parametrize("count", [3, 5, 9, 14, (2, 10)])
def test_an_end_is_one_terminal_state_however_finely_it_is_cut(count):
    adata = y_shape()
    found = roles(forward_chain(adata), adata.obs["clusters"], n_states=count)
    assert found[:2] == (["P"], ["A", "B"])


def test_two_states_on_a_fork_leave_none_to_be_initial():
    adata = y_shape()
    initial, terminal, notes = roles(forward_chain(adata), adata.obs["clusters"], n_states=2)
    assert (initial, terminal) == ([], ["A", "B"])
    assert "Only 0 of the 2 states can be initial" in notes


def test_too_few_states_for_the_ends_are_pointed_out():
    adata = y_shape()
    *_, notes = roles(forward_chain(adata), adata.obs["clusters"], n_states=1)
    assert "has 2 ends" in notes


def test_a_branch_without_drift_is_still_a_fate():
    adata = y_shape()
    is_still = (adata.obs["clusters"] == "B") & (adata.obs["time"] > 0.5)
    adata.obs.loc[is_still, "time"] = 0.5
    assert roles(forward_chain(adata), adata.obs["clusters"])[:2] == (["P"], ["A", "B"])


def test_two_origins_can_converge_on_one_fate():
    adata = reversed_y()
    assert roles(forward_chain(adata), adata.obs["clusters"])[:2] == (["A", "B"], ["P"])


def test_a_sink_need_not_be_a_tip():
    adata = y_shape()
    adata.obs["time"] = -abs(adata.obs["time"] - 0.3)
    places = np.where(adata.X[:, 0] < 0.15, "start", adata.obs["clusters"])
    assert roles(forward_chain(adata), places)[:2] == (["A", "B", "start"], ["P"])


def test_a_backward_chain_ends_at_the_origin():
    adata = reversed_y()
    chain = attrs.evolve(forward_chain(adata), backward=True)
    assert roles(chain, adata.obs["clusters"])[:2] == (["A", "B"], ["P"])


@pytest.mark.parametrize("seed", range(3))
def test_no_direction_is_invented(seed):
    adata = y_shape(seed)
    initial, terminal, notes = roles(forward_chain(adata, bias=1), adata.obs["clusters"])
    assert (initial, terminal) == ([], ["A", "B", "P"])
    assert "no direction" in notes


def test_a_featureless_cloud_is_one_state():
    chain = chain_of(np.random.default_rng(0).random((200, 200)))
    assert roles(chain, ["cloud"] * 200)[:2] == ([], ["cloud"])


@pytest.mark.parametrize("link", [1e-30, 1e-6, 1e-2])
def test_barely_linked_parts_keep_their_fates(link):
    adata = y_shape()
    weights = sp.block_diag([forward_chain(adata).matrix] * 2).tolil()
    first = adata.obs["time"].argmin()
    weights[first, 300 + first] = weights[300 + first, first] = link
    clusters = [f"{name}{copy}" for copy in range(2) for name in adata.obs["clusters"]]
    assert roles(chain_of(weights), clusters)[1] == ["A0", "A1", "B0", "B1"]


@pytest.mark.parametrize("copies", [2, 3])
def test_every_component_has_its_own_origin_and_fates(copies):
    adata = y_shape()
    chain = chain_of(sp.block_diag([forward_chain(adata).matrix] * copies))
    clusters = [f"{name}{copy}" for copy in range(copies) for name in adata.obs["clusters"]]
    initial, terminal, _ = roles(chain, clusters)
    assert initial == [f"P{copy}" for copy in range(copies)]
    assert terminal == [f"{name}{copy}" for name in "AB" for copy in range(copies)]


def test_absorbing_cells_are_terminal():
    assert roles(line(300), np.arange(300) // 100)[1] == [0, 2]


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize(
    "coarse",
    [
        [[0.9, 0.05, 0.05], [0, 1, 0], [0, 0, 1]],
        [[0.9, 0.05, 0.05], [0.01, 0.9, 0.09], [0.01, 0.09, 0.9]],
        [[0.9, 0.05, 0.05], [0, 0.9, 0.1], [0, 0.1, 0.9]],
        [[0.98, 0.01, 0.01], [0.001, 0.93, 0.069], [0.001, 0.069, 0.93]],
    ],
)
def test_sinks_are_terminal_whatever_their_stability(coarse, count):
    found = roles(blocks(np.array(coarse)), np.arange(120) // 40, n_states=count)
    assert found[:2] == ([0], [1, 2])


def test_an_origin_that_walks_leave_at_once_still_gets_a_state():
    coarse = np.array([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]])
    noise = np.random.default_rng(0).random((120, 120))
    chain = chain_of(blocks(coarse).matrix.multiply(noise))
    assert roles(chain, np.arange(120) // 40)[:2] == ([0], [1, 2])


def test_the_papers_rules():
    chain = blocks(np.array([[0.9, 0.06, 0.04], [0.02, 0.95, 0.03], [0.01, 0.02, 0.97]]))
    options = {"n_states": 3, "terminal_rule": "stability", "initial_rule": "stationary"}
    block = np.arange(120) // 40
    assert roles(chain, block, **options) == ([0], [2], "")
    assert roles(chain, block, **options, n_initial=2) == ([0, 1], [2], "")
    assert roles(chain, block, **options, min_stability=0.94) == ([0], [1, 2], "")
    assert "No state reaches" in roles(chain, block, **options, min_stability=0.99)[2]


@pytest.mark.parametrize("count", [None, 2])
def test_cflare_finds_the_tips_of_a_fork(count):
    adata = y_shape()
    places = np.where(adata.obs["time"] > 0.85, adata.obs["clusters"], "earlier")
    assert roles(forward_chain(adata), places, CFLARE, n_states=count)[1] == ["A", "B"]


def test_cflare_keeps_the_cells_with_the_highest_stationary_probability():
    chain = chain_of(np.random.default_rng(0).random((100, 100)))
    states = CFLARE(n_states=1, percentile=90).run(chain, fk.context())
    stationary = np.linalg.matrix_power(chain.matrix.toarray(), 50)[0]
    assert set(states.positions(*states.terminal)) == set(np.argsort(stationary)[-10:])


def test_cflare_separates_closed_classes():
    chain = blocks(np.array([[0.9, 0.09, 0.01], [0, 1, 0], [0, 0, 1]]))
    assert roles(chain, np.arange(120) // 40, CFLARE)[1] == [1, 2]
