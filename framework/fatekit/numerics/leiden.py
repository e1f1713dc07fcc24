"""Leiden clustering of a weighted graph."""

import random

import igraph
import numpy as np
import scipy.sparse

from fatekit_spec import Array, Sparse


def leiden(graph: Sparse, resolution: float, rng: np.random.Generator) -> Array:
    """Return a cluster number for each node, from 0 for the largest cluster."""
    edges = scipy.sparse.triu(graph + graph.T, k=1, format="coo")
    network = igraph.Graph(graph.shape[0], zip(edges.row.tolist(), edges.col.tolist(), strict=True))
    igraph.set_random_number_generator(random.Random(int(rng.integers(2**32))))
    try:
        clustering = network.community_leiden(
            "modularity", weights=edges.data.tolist(), resolution=resolution, n_iterations=2
        )
    finally:
        igraph.set_random_number_generator(random)
    labels = np.array(clustering.membership)
    by_size: Array = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    return by_size
