import numpy as np
import pandas as pd
import pytest

import fatekit_spec as spec
from fatekit_spec.alignment import Warping
from sides import tree_of


def test_a_tree_hangs_from_any_root():
    groups = pd.Series(list("abcd"), dtype="category")
    tree = spec.Trajectory.from_edges(groups, [("a", "b"), ("b", "c"), ("b", "d")], "c")
    assert tree.nodes == ("c", "b", "a", "d")
    assert tree.leaves == ("a", "d")
    assert tree.path_to("d") == ("c", "b", "d")
    assert tree.codes.tolist() == [2, 1, 0, 3]


@pytest.mark.parametrize(
    ("parents", "problem"),
    [([-1, -1], "exactly one root"), ([1, 0], "exactly one root"), ([-1, 2, 1], "do not descend")],
)
def test_what_is_no_tree_is_refused(parents, problem):
    with pytest.raises(spec.InvalidResultError, match=problem):
        tree_of(parents)


def test_a_node_without_cells_is_refused():
    groups = pd.Series(pd.Categorical(["a"], ["a", "b"]))
    with pytest.raises(spec.InvalidResultError, match="'b'"):
        spec.Trajectory(groups, {"a": None, "b": "a"})


def test_lineages_keep_a_tail_and_leave_out_a_branch_of_one_side():
    alignment = spec.Alignment(
        pairs=[("r", "R"), ("a", "A"), ("tail", None), (None, "lone")],
        parents=[-1, 0, 1, 0],
        costs=[0.1, 0.2, 1, 1],
    )
    assert alignment.lineages == {"tail/A": (("r", "a", "tail"), ("R", "A"))}
    assert alignment.distance == pytest.approx(2.3)
    assert alignment.normalized_distance == pytest.approx(0.9 * 0.3 / 3 + 0.1 * 2 / 3)


def test_a_node_has_one_partner():
    with pytest.raises(spec.InvalidResultError, match="more than one pair"):
        spec.Alignment(pairs=[("a", "A"), ("a", "B")], parents=[-1, 0], costs=[0, 0])


def test_times_are_translated_only_within_the_path():
    times = pd.Series([0.0, 5, 10, 11])
    warping = Warping((times, times), np.array([[0, 0], [1, 10], [3, 10]]), 0.0)
    np.testing.assert_array_equal(warping.aligned_times(1), [0, 1, 2, np.nan])
