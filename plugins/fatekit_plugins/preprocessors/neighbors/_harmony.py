"""Remove batch effects from principal components, after Harmony.

After each batch is shifted as a whole, cells are put into soft clusters that are rewarded for
mixing batches. Within each cluster, every batch is then moved onto the common centre. A population
that only one batch has keeps clusters of its own.
"""

import numpy as np

from fatekit.numerics.groups import per_unit
from fatekit.numerics.knn import nearest_in
from fatekit_spec import Array

_MOST_CLUSTERS = 100
_CELLS_A_CLUSTER = 30
_SOFTNESS = 0.1
_DIVERSITY = 2.0
_SHRINKAGE = 0.2  # of the cells that a batch would have in a cluster if all were mixed
_CORRECTIONS = 10
_CLUSTERING_STEPS = 4
_MATCHED_CELLS = 2000
_MATCHES = 20
_MATCHING_STEPS = 10


def remove_batch_effects(points: Array, batches: Array, rng: np.random.Generator) -> Array:
    """Return corrected `points`; `batches` numbers each row's batch from 0."""
    rows = [np.flatnonzero(batches == batch) for batch in range(batches.max() + 1)]
    given = [points[members].astype(np.float32) for members in rows]
    # Clusters cannot mix batches that lie far apart, so these are first moved as wholes.
    largest = max(given, key=len)
    corrected = [batch - _shift(batch, largest, rng) for batch in given]
    origin = np.vstack(corrected).mean(axis=0)
    given = corrected = [batch - origin for batch in corrected]
    n_clusters = int(np.clip(len(points) // _CELLS_A_CLUSTER, 2, _MOST_CLUSTERS))
    centres = _initial_centres(_unit(np.vstack(given)), n_clusters, rng)
    shares = np.array([len(members) / len(points) for members in rows])
    bonus = np.ones((len(rows), n_clusters), np.float32)
    for _ in range(_CORRECTIONS):
        directions = [_unit(batch) for batch in corrected]
        for _ in range(_CLUSTERING_STEPS):
            weights = [_assign(d, centres, b) for d, b in zip(directions, bonus, strict=True)]
            centres = _unit(_weighted_sums(weights, directions).sum(axis=0))
            observed = np.array([batch.sum(axis=0) for batch in weights])
            expected = np.outer(shares, observed.sum(axis=0))
            # A damped step, since all cells move at once and would otherwise overshoot.
            wanted = ((2 * expected + 1) / (observed + expected + 1)) ** _DIVERSITY
            bonus = np.sqrt(bonus * wanted).astype(np.float32)
        offsets = _offsets(_weighted_sums(weights, given), observed, _SHRINKAGE * expected)
        corrected = [x - w @ o for x, w, o in zip(given, weights, offsets, strict=True)]
    result: Array = np.vstack(corrected)[np.argsort(np.concatenate(rows))]
    return result


def _shift(batch: Array, target: Array, rng: np.random.Generator) -> Array:
    """Return the offset of `batch` from `target`, judged on mutual nearest neighbours only.

    Unlike the difference of the means, it is not misled by different shares of the populations.
    """
    shift: Array = np.zeros(batch.shape[1], np.float32)
    if batch is target:
        return shift
    batch, target = (rng.permutation(cells)[:_MATCHED_CELLS] for cells in (batch, target))
    for _ in range(_MATCHING_STEPS):
        forward = nearest_in(target, batch - shift, _MATCHES)[0]
        backward = nearest_in(batch - shift, target, _MATCHES)[0]
        is_mutual = (backward[forward] == np.arange(len(batch))[:, None, None]).any(axis=2)
        shift = (batch[is_mutual.nonzero()[0]] - target[forward[is_mutual]]).mean(axis=0)
    return shift


def _unit(vectors: Array) -> Array:
    return per_unit(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))


def _initial_centres(directions: Array, count: int, rng: np.random.Generator) -> Array:
    centres: Array = directions[rng.choice(len(directions), count, replace=False)]
    for _ in range(10):
        nearest = (directions @ centres.T).argmax(axis=1)
        np.add.at(centres, nearest, directions)
        centres = _unit(centres)
    return centres


def _assign(directions: Array, centres: Array, bonus: Array) -> Array:
    """Return cells x clusters, with rows that sum to 1."""
    weights: Array = directions @ (centres.T * (2 / _SOFTNESS))
    np.exp(weights, out=weights)
    weights *= bonus
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _weighted_sums(weights: list[Array], values: list[Array]) -> Array:
    """Return batches x clusters x dimensions."""
    return np.array([w.T @ x for w, x in zip(weights, values, strict=True)])


def _offsets(sums: Array, sizes: Array, penalty: Array) -> Array:
    """Solve each cluster's ridge regression on the batch, whose intercept is not penalised."""
    sizes, penalty = sizes[..., None], penalty[..., None] + 1e-8
    trust = penalty / (sizes + penalty)
    centres = per_unit((trust * sums).sum(axis=0), (trust * sizes).sum(axis=0))
    return np.asarray((sums - sizes * centres) / (sizes + penalty), dtype=np.float32)
