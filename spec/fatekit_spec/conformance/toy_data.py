"""A small prepared data set that holds what most methods need."""

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData
from scipy.spatial.distance import cdist

from fatekit_spec import Array, Sparse, keys

CELLS, GENES, NEIGHBORS = 240, 60, 15
FORK = 0.4


def toy_data(seed: int = 0) -> AnnData:
    """Return a stem `P` that forks into `A` and `B`.

    It has log-normalised X; counts, spliced and unspliced counts, moments and velocities in
    layers; `clusters`, `pseudotime`, `day` and `batch` in obs; principal components and a graph; a
    chain in `obsp["T_fwd"]`; and the parents of the clusters in `uns["tree"]`.
    """
    rng = np.random.default_rng(seed)
    time = rng.permutation(np.linspace(0, 1, CELLS))
    clusters = np.where(time < FORK, "P", rng.choice(["A", "B"], CELLS))
    expected, soon = (_expression(time + ahead, clusters) for ahead in (0, 0.08))
    counts = rng.poisson(expected).astype(np.float32)
    normalized = counts / counts.sum(axis=1, keepdims=True) * np.median(counts.sum(axis=1))
    logged = np.log1p(normalized)
    left, singular, _ = np.linalg.svd(logged - logged.mean(axis=0), full_matrices=False)
    components = (left * singular)[:, :10]
    graph, distances = _graph(components)
    smoothing = graph.toarray() / graph.toarray().sum(axis=1, keepdims=True)
    onward = graph.toarray() * np.exp(10 * (time - time[:, None]))

    return AnnData(
        logged,
        obs=pd.DataFrame(
            {
                "clusters": pd.Categorical(clusters),
                keys.PSEUDOTIME: time,
                "day": (3 * time).round(),
                "batch": pd.Categorical(np.resize(["first", "second"], CELLS)),
            },
            index=[f"cell{number:03}" for number in range(CELLS)],
        ),
        var=pd.DataFrame(
            {keys.VARIABLE: True, keys.VELOCITY_GENES: True},
            index=[f"gene{number}" for number in range(GENES)],
        ),
        layers={
            keys.COUNTS: counts,
            "spliced": counts.copy(),
            "unspliced": rng.poisson(soon / 2).astype(np.float32),
            keys.MOMENTS: smoothing @ normalized,
            keys.VELOCITY: soon - expected + rng.normal(0, 0.2, expected.shape),
        },
        obsm={keys.PCA: components},
        obsp={
            keys.GRAPH: graph,
            keys.DISTANCES: distances,
            "T_fwd": scipy.sparse.csr_matrix(onward / onward.sum(axis=1, keepdims=True)),
        },
        uns={keys.CLUSTER_KEY: "clusters", "tree": {"A": "P", "B": "P"}},
    )


def _expression(time: Array, clusters: Array) -> Array:
    """A third of the genes fall with time; each branch raises another third, one after another."""
    program, onset = np.arange(GENES) % 3, np.linspace(0, 1, GENES)
    falling = 1 / (1 + np.exp(8 * (time[:, None] - onset)))
    rising = np.clip((time[:, None] - FORK) / (0.2 + 0.5 * onset), 0, 1)
    is_own = program == np.select([clusters == "A", clusters == "B"], [1, 2], -1)[:, None]
    level: Array = 0.5 + 20 * np.where(program == 0, falling, rising * is_own)
    return level


def _graph(points: Array) -> tuple[Sparse, Sparse]:
    distances = cdist(points, points)
    radius = np.sort(distances, axis=1)[:, [NEIGHBORS]]
    nearest = scipy.sparse.csr_matrix(np.where(distances <= radius, distances, 0))
    similarities = nearest.copy()
    similarities.data = np.exp(-similarities.data / similarities.data.mean())
    return similarities.maximum(similarities.T), nearest
