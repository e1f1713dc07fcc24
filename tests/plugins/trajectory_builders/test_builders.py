import numpy as np
import pandas as pd
import pytest

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.trajectory_builders import FateTree, Given, MinimumSpanningTree, Paga
from toys import symmetric_knn, y_shape

FORK = {"P": None, "A": "P", "B": "P"}


def build(builder, adata, root="P"):
    roots = np.flatnonzero(adata.obs["clusters"] == root)
    return builder.run(adata, roots, None, None, fk.context(cluster_key="clusters"))


@pytest.mark.parametrize("builder", [MinimumSpanningTree(), Paga()])
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_fork(builder, seed):
    assert build(builder, y_shape(seed)).parents == FORK


def test_a_plain_spanning_tree_hangs_one_sister_from_the_other():
    adata = y_shape()
    adata.obsm["X_pca"] = adata.obsm["X_pca"] * [1, 0.2]
    assert build(MinimumSpanningTree(restore_forks=False), adata).parents != FORK
    assert build(MinimumSpanningTree(), adata).parents == FORK


@pytest.mark.parametrize("builder", [MinimumSpanningTree(), Paga()])
def test_a_chain_stays_a_chain_from_either_end(builder):
    adata = y_shape()
    adata = adata[adata.obs["clusters"] != "B"].copy()
    adata.obs["clusters"] = pd.cut(adata.obs["time"], 4, labels=list("PQRS"))
    adata.obs.loc[adata.obs_names[:5], "clusters"] = np.nan
    assert build(builder, adata).path_to("S") == tuple("PQRS")
    assert build(builder, adata, root="S").path_to("P") == tuple("SRQP")


def test_only_mst_bridges_a_gap_in_the_graph():
    adata = y_shape()
    adata.obsm["X_pca"][adata.obs["clusters"] == "B"] += [0, -1]
    adata.obsp["connectivities"] = symmetric_knn(adata.obsm["X_pca"])
    assert build(MinimumSpanningTree(), adata).parents == FORK
    with pytest.raises(spec.DataError, match="clusters 'B'"):
        build(Paga(), adata)


def test_a_given_tree_comes_from_an_option_or_from_uns():
    adata = y_shape()
    adata.uns["tree"] = {"A": "P", "B": "P"}
    assert build(Given(), adata).parents == FORK
    partial = build(Given(parents={"P": "A"}), adata)
    assert partial.nodes == ("A", "P")
    assert partial.groups.isna().equals(adata.obs["clusters"] == "B")


@pytest.mark.parametrize("blank", [None, "", np.nan])
def test_the_root_of_a_given_tree_may_have_a_blank_parent(blank):
    adata = y_shape()
    adata.uns["tree"] = FORK | {"P": blank}
    assert build(Given(), adata).parents == FORK


@pytest.mark.parametrize(
    ("parents", "problem"), [({"a": "P"}, "Did you mean 'A'"), ({"A": "P", "P": "A"}, "one root")]
)
def test_a_bad_given_tree_is_explained(parents, problem):
    with pytest.raises(spec.DataError, match=problem):
        build(Given(parents=parents), y_shape())


def fate_tree(fates_of_state):
    """Fifty cells for each state, in a row, with that state's fates."""
    states = pd.Series(np.repeat(list(fates_of_state), 50)).rename(str)
    fates = pd.DataFrame(states.map(fates_of_state).tolist(), states.index).fillna(0)
    memberships = pd.get_dummies(states, dtype=float)
    adata = y_shape(n_cells=len(states))
    adata.obsp["connectivities"] = symmetric_knn(np.arange(len(states))[:, None], 2)
    macrostates = spec.States(memberships=memberships, terminal=fates.columns)
    return FateTree().run(adata, np.arange(30), macrostates, fates, fk.context())


def test_the_fate_tree_nests_forks_even_where_one_fate_dominates():
    open_fates = {
        "stem": {"A": 0.85, "B": 0.05, "C": 0.1},
        "primed": {"A": 0.85, "B": 0.05, "C": 0.1},
        "shared": {"A": 0.94, "B": 0.06},
    }
    tree = fate_tree(open_fates | {name: {name: 1} for name in "ABC"})
    assert tree.path_to("A") == ("stem", "primed", "shared", "A")
    assert (tree.parents["B"], tree.parents["C"]) == ("shared", "primed")


def test_the_fate_tree_of_one_fate_is_a_chain():
    assert fate_tree({name: {"A": 1} for name in ("stem", "mid", "A")}).nodes == (
        "stem",
        "mid",
        "A",
    )
