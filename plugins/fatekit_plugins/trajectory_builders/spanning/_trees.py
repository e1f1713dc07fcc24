"""Trees over clusters. Square tables are labelled by cluster on both axes."""

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse

import fatekit_spec as spec
from fatekit_spec import Array, Sparse

FORK_CONTACT = 0.2
"""A cluster is its parent's sister if it has this share of the parent's contact upstream."""

STRAY_CONTACT = 0.1
"""Contact below this share of that with the parent is put down to stray cells."""


def centroid_distances(points: Array, clusters: pd.Series) -> pd.DataFrame:
    medians = pd.DataFrame(np.asarray(points)).groupby(clusters.array, observed=True).median()
    centroids, names = medians.to_numpy(float), list(medians.index)
    return pd.DataFrame([np.linalg.norm(centroids - c, axis=1) for c in centroids], names, names)


def contacts(graph: Sparse, clusters: pd.Series) -> pd.DataFrame:
    """Return the total weight of the edges between each two clusters."""
    names, codes = clusters.cat.categories, clusters.cat.codes.to_numpy()
    cells = np.flatnonzero(codes >= 0)
    members = scipy.sparse.csr_matrix(
        (np.ones(len(cells)), (cells, codes[cells])), (len(codes), len(names))
    )
    weights = (members.T @ (graph @ members)).toarray()
    return pd.DataFrame(weights + weights.T, names, names)


def enrichment(weights: pd.DataFrame) -> pd.DataFrame:
    """Divide contacts by those of a graph whose edges fall at random."""
    totals = weights.sum().to_numpy()
    return weights.div(np.outer(totals, totals) / totals.sum()).fillna(0)


def spanning_tree(clusters: pd.Series, lengths: pd.DataFrame, roots: Array) -> spec.Trajectory:
    """Return the tree of least length, rooted at the cluster with most of the cells at `roots`."""
    votes = clusters.iloc[roots].value_counts(sort=False)
    if not votes.any():
        raise spec.DataError("No cell of the root is in a cluster. Set root to a cluster.")
    graph: nx.Graph[str] = nx.complete_graph(sorted(lengths.index))
    for one, other, edge in graph.edges(data=True):
        edge["weight"] = lengths.at[one, other]
    edges = nx.minimum_spanning_tree(graph).edges
    return spec.Trajectory.from_edges(clusters, edges, str(votes.idxmax()))


def with_forks(tree: spec.Trajectory, weights: pd.DataFrame) -> spec.Trajectory:
    """Lift each cluster for as long as it is its parent's sister rather than its child."""
    touch, sizes = weights.to_dict(), tree.groups.value_counts()
    parents = dict(tree.parents)
    for node in tree.nodes:
        while (parent := parents[node]) is not None and (forebear := parents[parent]) is not None:
            # A small cluster has few edges to show, wherever it belongs.
            as_sister = touch[parent][forebear] * min(1, sizes[node] / sizes[parent])
            needed = max(FORK_CONTACT * as_sister, STRAY_CONTACT * touch[node][parent])
            if touch[node][forebear] <= needed:
                break
            parents[node] = forebear
    return spec.Trajectory(tree.groups, parents)
