import anndata
import numpy as np
import pandas as pd
import pytest

import fatekit as fk
import fatekit_spec as spec
from fatekit.analyses.naming import name_states
from packages import Onward
from toys import symmetric_knn, y_shape


def named(clusters, terminal=(), initial=()):
    """Name states 'a', 'b', ... of falling size, each wholly in one of `clusters`."""
    sizes = np.arange(len(clusters), 0, -1) + 1
    memberships = pd.get_dummies(np.repeat(list("abcd")[: len(sizes)], sizes), dtype=float)
    states = spec.States(memberships=memberships, terminal=terminal, initial=initial)
    return name_states(states, pd.Series(np.repeat(clusters, sizes), dtype="category")).names


def test_states_that_share_a_cluster_are_numbered():
    assert named(["Alpha", "Beta", "Beta"]) == ("Alpha", "Beta_1", "Beta_2")
    assert named(["Beta", "Beta"], terminal=["a", "b"]) == ("Beta_1", "Beta_2")
    assert named(["Beta", "Beta"], terminal=["b"]) == ("Beta_1", "Beta")
    assert named(["T", "T", "T_1"]) == ("T_2", "T_3", "T_1")


@pytest.fixture
def rare():
    """The Y with a third branch, R, of 2% of the cells."""
    y, time = y_shape(), np.linspace(0.45, 0.55, 6)
    points = np.r_[y.X, np.c_[time, np.zeros(6)]]
    points = np.c_[points, np.r_[np.zeros(300), time - 0.42]]
    obs = pd.DataFrame(
        {"time": [*y.obs["time"], *time], "clusters": [*y.obs["clusters"], *"RRRRRR"]},
        index=[f"c{i}" for i in range(306)],
    )
    return anndata.AnnData(points, obs=obs, obsp={"connectivities": symmetric_knn(points)})


def run(adata, **keys):
    keys.setdefault("n_states", 3)
    return fk.Pipeline(kernel=Onward, estimator=fk.estimator("gpcca", **keys)).run(adata)


@pytest.mark.parametrize("keys", [{}, {"declare": {"R": [f"c{i}" for i in range(300, 306)]}}])
def test_a_rare_branch_can_be_declared_beside_the_predicted_states(rare, keys):
    result = run(rare, add_terminal="R", **keys)
    assert sorted(result.states.terminal) == ["A", "B", "R"]
    assert list(result.states.positions("R")) == list(range(300, 306))
    assert (result.fates["R"][rare.obs["clusters"] == "P"] > 0.001).all()
    np.testing.assert_allclose(result.states.coarse.sum(axis=1), 1)


def test_a_cluster_with_no_state_is_represented_by_its_far_end(y):
    y.obs["clusters"] = y.obs["clusters"].cat.add_categories("Early")
    y.obs.loc[y.obs["time"] < 0.3, "clusters"] = "Early"
    states = run(y, n_states=2, initial="Early").states
    assert y.obs["time"].iloc[states.positions("Early")].max() < 0.2


def test_merging_keeps_the_cells_of_both_states(y):
    apart, merged = run(y).states, run(y, merge={"A/B": ["A", "B"]}).states
    assert merged.terminal == ("A/B",)
    assert list(merged.positions("A/B")) == list(apart.positions("A", "B"))
    np.testing.assert_allclose(merged.memberships.sum(axis=1), 1)


def test_a_renamed_state_keeps_its_fates(y):
    np.testing.assert_array_equal(run(y, rename={"A": "Up"}).fates["Up"], run(y).fates["A"])
    with pytest.raises(spec.OptionError, match="a state 'B' already"):
        run(y, rename={"A": "B"})


def test_a_role_set_by_hand_wins_over_a_predicted_one(y):
    states = run(y, initial="A").states
    assert (states.initial, states.terminal) == (("A",), ("B",))


def test_the_backward_chain_gives_the_initial_state(y):
    states = run(y, n_states=2, initial_from_backward=True).states
    assert states.initial == ("P",)
    assert y.obs["time"].iloc[states.positions("P")].max() < 0.2


def test_a_role_may_use_the_name_that_a_state_had_before_renaming(y):
    states = run(y, rename={"A": "Up"}, terminal=["A", "B"]).states
    assert states.terminal == ("Up", "B")
    assert list(states.positions("Up")) == list(run(y).states.positions("A"))
