import pandas as pd
import pytest

import fatekit_spec as spec
from fatekit_spec.states import core_cells

MEMBERSHIPS = pd.DataFrame(
    {"x": [0.9, 0.8, 0.6, 0.1], "y": [0.1, 0.1, 0.1, 0.8], "z": [0.0, 0.1, 0.3, 0.1]}, list("abcd")
)


def test_a_state_that_leads_nowhere_takes_its_best_cell():
    assert core_cells(MEMBERSHIPS, size=3).tolist() == ["x", "x", "z", "y"]


def test_ties_go_by_name_not_by_position_or_rounding():
    tied = pd.DataFrame({"x": [1, 1 - 1e-12, 1 - 1e-9]}, list("cba"))
    assert set(core_cells(tied, size=2).dropna().index) == {"a", "b"}


def test_renaming_reaches_every_field():
    coarse = MEMBERSHIPS.T @ MEMBERSHIPS
    states = spec.States(memberships=MEMBERSHIPS, terminal=["y"], initial=["x"], coarse=coarse)
    renamed = states.renamed({"x": "Stem", "y": "Beta"})
    assert renamed.table()["role"].to_dict() == {
        "Stem": "initial",
        "Beta": "terminal",
        "z": "intermediate",
    }
    assert renamed.positions("Beta").tolist() == [3]
    assert renamed.coarse.loc["Stem", "Beta"] == coarse.loc["x", "y"]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"initial": ["y"]}, "both initial and terminal"),
        ({"terminal": ["w"]}, "are not states"),
        ({"memberships": -MEMBERSHIPS}, "negative or NaN"),
        ({"memberships": MEMBERSHIPS.where(MEMBERSHIPS < 0.9)}, "negative or NaN"),
        ({"evidence": pd.DataFrame(index=["x"])}, "one row for each state"),
    ],
)
def test_broken_states_are_refused(changes, problem):
    with pytest.raises(spec.InvalidResultError, match=problem):
        spec.States(**{"memberships": MEMBERSHIPS, "terminal": ["y"]} | changes)
