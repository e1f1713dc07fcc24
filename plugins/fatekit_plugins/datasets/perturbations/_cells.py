"""Taking cells out of a sample, and keeping its truth true."""

from collections.abc import Sequence
from itertools import product

import attrs
import networkx as nx
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import Array, keys

from . import Part


def with_cells(sample: spec.Sample, masks: Sequence[Array | None]) -> spec.Sample:
    """Keep the cells of each input where its mask is true; all, where there is no mask."""
    inputs = tuple(
        adata if mask is None else _subset(adata, mask)
        for adata, mask in zip(sample.inputs, masks, strict=True)
    )
    truths = tuple(
        _without_lost_clusters(truth.of_cells(adata.obs_names))
        for truth, adata in zip(sample.truth.inputs, inputs, strict=True)
    )
    left = [_clusters(truth) for truth in truths]
    pairs = tuple((a, b) for a, b in sample.truth.pairs if a in left[0] and b in left[1])
    return spec.Sample(inputs, spec.Truth(truths, pairs=pairs))


def candidates(truth: spec.InputTruth, part: Part) -> list[str]:
    """Return the clusters that can name such a part of the tree."""
    if part == "inner":
        return sorted(_clusters(truth) - {*truth.initial, *truth.terminal})
    return list(truth.initial if part == "root" else truth.terminal)


def leading_only_to(leaf: str, truth: spec.InputTruth) -> set[str]:
    """Return a terminal cluster and the clusters before it, back to the last fork."""
    graph = _graph(truth)
    shared = {n for other in set(truth.terminal) - {leaf} for n in nx.ancestors(graph, other)}
    return {leaf} | (nx.ancestors(graph, leaf) - shared - {*truth.initial, *truth.terminal})


def _subset(adata: AnnData, mask: Array) -> AnnData:
    """The neighbour graph is that of other cells now, so it goes."""
    subset = adata[mask].copy()
    for key in (keys.GRAPH, keys.DISTANCES):
        subset.obsp.pop(key, None)
    subset.uns.pop("neighbors", None)
    return subset


def _clusters(truth: spec.InputTruth) -> set[str]:
    return set() if truth.clusters is None else set(truth.clusters.dropna())


def _graph(truth: spec.InputTruth) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph(list(truth.transitions))
    graph.add_nodes_from([*truth.initial, *truth.terminal])
    return graph


def _without_lost_clusters(truth: spec.InputTruth) -> spec.InputTruth:
    """Bridge the clusters that have no cells left, and pass their roles to their neighbours."""
    graph, left = _graph(truth), _clusters(truth)
    lost = [name for name in graph if name not in left]
    if truth.clusters is None or not lost:
        return truth
    initial, terminal = list(truth.initial), list(truth.terminal)
    for name in lost:
        before, after = list(graph.predecessors(name)), list(graph.successors(name))
        graph.remove_node(name)
        graph.add_edges_from((a, b) for a, b in product(before, after) if a != b)
        if name in initial:
            initial += [b for b in after if not graph.in_degree(b)]
        if name in terminal:
            terminal += [a for a in before if not graph.out_degree(a)]
    ends = tuple(name for name in dict.fromkeys(terminal) if name in left)
    fates = destinations = None
    if set(ends) <= set(truth.terminal):  # Nothing is known of the chance to reach a new end.
        if truth.fates is not None:
            fates = truth.fates[list(ends)].div(truth.fates[list(ends)].sum(axis=1), axis=0)
        if truth.destinations is not None:
            destinations = truth.destinations.where(truth.destinations.isin(ends))
    return attrs.evolve(
        truth,
        initial=tuple(name for name in dict.fromkeys(initial) if name in left),
        terminal=ends,
        transitions=tuple(graph.edges),
        fates=fates,
        destinations=destinations,
    )
