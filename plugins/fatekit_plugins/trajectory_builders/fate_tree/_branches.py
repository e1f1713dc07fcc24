"""From fate probabilities to branches, and from branches to nodes."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.sparse.csgraph import dijkstra

import fatekit_spec as spec
from fatekit_spec import Array, Sparse

LEAST_PRIOR = 1e-6


def branches_of(
    fates: pd.DataFrame, roots: Array, commitment: float, min_share: float
) -> spec.Trajectory:
    """Return a tree whose nodes are the sets of fates that cells keep open, named as `A+B`."""
    has_fate = fates.notna().all(axis=1).to_numpy()
    if not has_fate[roots].any():
        raise spec.DataError("The root reaches no terminal state. Set another root.")
    # Without this, the likeliest fate would claim cells that have not left the root.
    odds = fates.to_numpy() / fates.iloc[roots].mean().clip(lower=LEAST_PRIOR).to_numpy()
    odds /= odds.sum(axis=1, keepdims=True)
    labels = np.full(len(fates), None)
    parents: dict[str, str | None] = {}

    def descend(fork: ClusterNode, cells: Array, parent: str | None) -> None:
        undecided = np.ones(len(cells), bool)
        sides = [] if fork.is_leaf() else [fork.left, fork.right]
        pulls = [odds[np.ix_(cells, side.pre_order())].mean(axis=1) for side in sides]
        committed = [pull >= commitment * sum(pulls) for pull in pulls]
        for taken in committed:
            undecided &= ~taken
        is_branch = fork.is_leaf() or undecided.sum() >= min_share * len(fates)
        if parent is None or (is_branch and undecided.any()):
            name = "+".join(sorted(fates.columns[fork.pre_order()]))
            parents[name], parent = parent, name
        labels[cells[undecided]] = parent
        for side, taken in zip(sides, committed, strict=True):
            descend(side, cells[taken], parent)

    descend(_hierarchy(odds[has_fate]), np.flatnonzero(has_fate), None)
    labels[roots] = next(iter(parents))
    return spec.Trajectory(pd.Series(pd.Categorical(labels, list(parents)), fates.index), parents)


def _hierarchy(odds: Array) -> ClusterNode:
    if odds.shape[1] == 1:
        return ClusterNode(0)
    return to_tree(linkage(odds.T, "average", metric="cosine"))


def divide_by_states(
    branches: spec.Trajectory, states: spec.States, graph: Sparse, roots: Array
) -> spec.Trajectory:
    """Replace each branch by the chain of the macrostates on it, nearest to the root first."""
    hops = dijkstra(graph, indices=roots, unweighted=True, min_only=True)
    cores = pd.DataFrame({"state": states.labels, "branch": branches.groups, "hops": hops}).dropna()
    homes = cores.groupby("state", observed=True).agg(
        branch=("branch", lambda branch: branch.mode().iloc[0]), hops=("hops", "mean")
    )
    labels = branches.groups.to_numpy(object, copy=True)
    parents: dict[str, str | None] = {}
    last_node: dict[str | None, str | None] = {None: None}
    for branch in branches.nodes:
        cells = branches.positions(branch)
        chain = list(homes[homes["branch"] == branch].sort_values("hops").index)
        if chain:
            labels[cells] = states.memberships.iloc[cells][chain].idxmax(axis=1)
        above = last_node[branches.parents[branch]]
        for node in filter(set(labels[cells]).__contains__, chain or [branch]):
            parents[node], above = above, node
        last_node[branch] = above
    groups = pd.Series(pd.Categorical(labels, list(parents)), branches.groups.index)
    return spec.Trajectory(groups, parents)
