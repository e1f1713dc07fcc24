"""Turn lists of nearest neighbours into the weighted graph of UMAP and scanpy."""

import numpy as np
import scipy.sparse

from fatekit_spec import Array, Sparse

from .compiled import in_parallel

_NARROWEST = 1e-3  # of a cell's mean distance to its neighbours


def neighbor_matrix(neighbors: Array, values: Array) -> Sparse:
    """Return the square matrix with `values[i, k]` in row i and column `neighbors[i, k]`."""
    n_cells, count = neighbors.shape
    entries = (values.flatten(), neighbors.flatten(), np.arange(n_cells + 1) * count)
    matrix = scipy.sparse.csr_matrix(entries, shape=(n_cells, n_cells))
    matrix.sort_indices()
    return matrix


def umap_connectivities(neighbors: Array, distances: Array) -> Sparse:
    """Return symmetric weights in (0, 1] for the output of `nearest_neighbors`.

    scanpy counts a cell among its neighbours, so its 30 are 29 here.
    """
    shares = in_parallel(lambda start, stop: _memberships(distances[start:stop]), len(distances))
    directed = neighbor_matrix(neighbors, np.vstack(shares))
    reverse = directed.T.tocsr()
    return directed + reverse - directed.multiply(reverse)


def _memberships(distances: Array) -> Array:
    """Let weights decay from 1 at the nearest distinct cell, so that they sum to log2(k)."""
    k = distances.shape[1] + 1
    nearest = np.where(distances > 0, distances, distances[:, -1:]).min(axis=1, keepdims=True)
    excess = np.maximum(distances - nearest, 0)
    narrowest = _NARROWEST * distances.sum(axis=1, keepdims=True) / k
    fastest = 1 / np.where(narrowest > 0, narrowest, 1)
    # The sum is convex in the rate of decay, so Newton's steps rise to the root from zero.
    rate = np.zeros_like(nearest)
    for _ in range(20):
        weights: Array = np.exp(-rate * excess)
        surplus = weights.sum(axis=1, keepdims=True) - np.float32(np.log2(k))
        slope = np.einsum("ij,ij->i", weights, excess)[:, None]
        rate = np.minimum(rate + surplus / np.maximum(slope, 1e-20), fastest)
    # An edge of weight zero would vanish, and leave its cell short of neighbours.
    return np.maximum(weights, np.float32(1e-30))
