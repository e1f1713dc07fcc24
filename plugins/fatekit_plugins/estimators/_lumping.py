"""Shrink a chain to a few groups of tightly linked cells, keeping its shape and its flow."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from fatekit.numerics.groups import summed_by_group
from fatekit_spec import Array, Sparse

# The most loosely attached groups sit each round out, which preserves rare populations.
_MERGING_SHARE = 0.9
# Where flow goes one way only, it still counts for a little.
_ONE_WAY_WEIGHT = 1e-3
# Rounds merge ever fewer groups as they near the target, so they stop this far above it.
_SLACK = 1.1


def lump(matrix: Sparse, target: int) -> tuple[Array, Sparse]:
    """Return each cell's group, and the summed transition probabilities between the groups.

    There are about `target` groups, unless the chain has fewer cells or more components.
    """
    groups, flow = np.arange(matrix.shape[0]), matrix
    while flow.shape[0] > _SLACK * target:
        merged = _merge(_strong_links(flow), np.bincount(groups), target)
        if merged.max() + 1 == flow.shape[0]:
            break
        groups, flow = merged[groups], summed_by_group(flow, merged)
    return groups, flow


def _strong_links(flow: Sparse) -> Sparse:
    """Keep each node's better links, weighted by the geometric mean of the two directions.

    That mean cancels the drift, so groups do not stretch along it.
    """
    single = flow.astype(np.float32)
    # One complex sum lines the two directions up.
    both = single + 1j * single.T.tocsr()
    out, back = both.data.real, both.data.imag
    rows = _rows(both)
    strength = (np.sqrt(out * back) + _ONE_WAY_WEIGHT * (out + back)) * (rows != both.indices)
    strength *= strength >= np.maximum.reduceat(strength, both.indptr[:-1]).take(rows) / 5
    links = scipy.sparse.csr_matrix((strength, both.indices, both.indptr), both.shape)
    # The diagonal keeps every row non-empty.
    return links + scipy.sparse.identity(links.shape[0], np.float32, "csr")


def _merge(links: Sparse, sizes: Array, target: int) -> Array:
    """Join groups to their closest neighbours in rounds, until few are left or no link is."""
    groups = np.arange(len(sizes))
    while (count := len(sizes)) > _SLACK * target:
        rows, columns = _rows(links), links.indices
        closeness = links.data * (rows != columns) / sizes.astype(np.float32).take(columns)
        best = np.maximum.reduceat(closeness, links.indptr[:-1])
        if not best.any():
            break
        chosen = np.flatnonzero((closeness == best.take(rows)) & (closeness > 0))
        partners = np.arange(count)
        partners[rows[chosen]] = columns[chosen]
        merging = np.argsort(-best / sizes)[: min(count - target, int(_MERGING_SHARE * count))]
        pairs = (np.ones(len(merging)), (merging, partners[merging]))
        merged = connected_components(scipy.sparse.csr_matrix(pairs, (count, count)))[1]
        groups, links, sizes = (
            merged[groups],
            summed_by_group(links, merged),
            np.bincount(merged, sizes),
        )
    return groups


def _rows(matrix: Sparse) -> Array:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
