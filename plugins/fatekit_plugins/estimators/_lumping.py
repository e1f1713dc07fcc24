"""Shrink a chain to a few groups of tightly linked cells, keeping its shape and its flow."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from fatekit.numerics.compiled import in_parallel, jit
from fatekit_spec import Array, Sparse

# The most loosely attached groups sit each round out, which preserves rare populations.
_MERGING_SHARE = 0.9
# Where flow goes one way only, it still counts for a little.
_ONE_WAY_WEIGHT = 1e-3


def lump(matrix: Sparse, limit: int) -> tuple[Array, Sparse]:
    """Return each cell's group, and the summed transition probabilities between the groups.

    There are at most `limit` groups, unless the chain has more components than that.
    """
    groups, count = np.arange(matrix.shape[0]), matrix.shape[0]
    edges = [(side.indptr, side.indices, side.data) for side in (matrix, matrix.tocsc())]
    while count > limit:
        members = _members(groups)
        arguments = members.indptr, members.indices, groups.astype(np.int32), *edges
        shares = in_parallel(_closest_groups, count, *arguments)
        partners, closeness = map(np.concatenate, zip(*shares, strict=True))
        if not closeness.any():
            break
        merging = np.argsort(-closeness)[: min(count - limit + 1, int(_MERGING_SHARE * count))]
        links = (np.ones(len(merging)), (merging, partners[merging]))
        count, merged = connected_components(scipy.sparse.csr_matrix(links, (count, count)))
        groups = merged[groups]
    to_groups = (matrix.data, groups[matrix.indices], matrix.indptr)
    return groups, _members(groups) @ scipy.sparse.csr_matrix(to_groups, (len(groups), count))


def _members(groups: Array) -> Sparse:
    return scipy.sparse.csr_matrix((np.ones(len(groups)), (groups, np.arange(len(groups)))))


@jit
def _closest_groups(
    start: int,
    stop: int,
    bounds: Array,
    members: Array,
    groups: Array,
    outgoing: tuple[Array, Array, Array],
    incoming: tuple[Array, Array, Array],
) -> tuple[Array, Array]:
    """Pair each group with the one it trades most flow with, for each pair of their cells.

    The geometric mean of the two directions cancels the drift, so groups do not stretch along it.
    """
    partners, closeness = np.arange(start, stop), np.zeros(stop - start)
    flow, neighbors = np.zeros((len(bounds), 2)), np.empty(len(bounds), np.int32)
    for group in range(start, stop):
        found = 0
        for side, (indptr, indices, data) in enumerate((outgoing, incoming)):
            for cell in members[bounds[group] : bounds[group + 1]]:
                for entry in range(indptr[cell], indptr[cell + 1]):
                    other = groups[indices[entry]]
                    neighbors[found] = other
                    found += (flow[other, 0] + flow[other, 1] == 0) & (data[entry] > 0)
                    flow[other, side] += data[entry]
        size = np.float64(bounds[group + 1] - bounds[group])
        for other in neighbors[:found]:
            out, back = flow[other, 0], flow[other, 1]
            flow[other, 0] = flow[other, 1] = 0
            trade = np.sqrt(out * back) + _ONE_WAY_WEIGHT * (out + back)
            trade /= size * (bounds[other + 1] - bounds[other])
            if other != group and trade > closeness[group - start]:
                partners[group - start], closeness[group - start] = other, trade
    return partners, closeness
