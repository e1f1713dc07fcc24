"""Relating what a run found to the true clusters. It goes by cells, so names do not matter."""

from collections.abc import Collection, Iterable, Sequence

import networkx as nx
import pandas as pd

import fatekit_spec as spec
from fatekit_spec.states import core_cells

Edges = Sequence[tuple[str, str]]


def true_clusters(truth: spec.InputTruth) -> pd.Series:
    """Return each cell's cluster as text, and refuse a truth that names one without cells."""
    assert truth.clusters is not None
    clusters = truth.clusters.dropna().astype(str)
    present = clusters.unique()
    for name in (*truth.initial, *truth.terminal, *(n for e in truth.transitions for n in e)):
        if name not in present:
            raise spec.DataError(spec.unknown("cluster", name, present))
    return clusters


def commonest_clusters(groups: pd.Series, truth: spec.InputTruth) -> dict[str, str]:
    """Return for each group of cells the true cluster that most of them have."""
    votes = true_clusters(truth).reindex(groups.index).dropna()
    return {str(name): own.mode()[0] for name, own in votes.groupby(groups, observed=True)}


def joined(nodes: Iterable[str], edges: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return for each node the first, by name, of those that `edges` join it to."""
    graph: nx.Graph[str] = nx.Graph(list(edges))
    graph.add_nodes_from(nodes)
    return {node: min(part) for part in nx.connected_components(graph) for node in part}


def populations(clusters: Collection[str], transitions: Edges) -> dict[str, str]:
    """Make one population of clusters that pass into each other, such as a cycle's phases."""
    return joined(clusters, (edge for edge in transitions if set(edge) <= set(clusters)))


def stretches(nodes: Iterable[str], edges: Edges) -> dict[str, str]:
    """Return for each node the unbranched stretch that it lies on."""
    graph: nx.DiGraph[str] = nx.DiGraph(list(edges))
    plain = [(a, b) for a, b in edges if graph.out_degree(a) == graph.in_degree(b) == 1]
    return joined(nodes, plain)


def true_fates_of(found: spec.InputOutcome, truth: spec.InputTruth) -> dict[str, str]:
    """Return the true fate that each of the run's fates stands for, if it stands for just one.

    A state short of a branch's tip stands for the tip.
    """
    assert found.fates is not None
    cores = found.states.labels if found.states else core_cells(found.fates.dropna())
    graph: nx.DiGraph[str] = nx.DiGraph(list(truth.transitions))
    fates = {}
    for state, cluster in commonest_clusters(cores, truth).items():
        graph.add_node(cluster)
        ends = nx.descendants(graph, cluster).intersection(truth.terminal)
        if cluster in truth.terminal or len(ends) == 1:
            fates[state] = cluster if cluster in truth.terminal else ends.pop()
    return {state: fate for state, fate in fates.items() if state in found.fates}


def fates_by_true_name(found: spec.InputOutcome, truth: spec.InputTruth) -> pd.DataFrame:
    """Return all cells x true fates. A fate that was missed, or a dropped cell, gets zeros."""
    assert found.fates is not None
    assert truth.clusters is not None
    table = pd.DataFrame(0.0, truth.clusters.index, list(truth.terminal))
    for state, fate in true_fates_of(found, truth).items():
        table[fate] += found.fates[state].reindex(table.index).fillna(0)
    return table
