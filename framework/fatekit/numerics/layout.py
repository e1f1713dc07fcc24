"""A two-dimensional UMAP layout that takes seconds at any size."""

import numpy as np

from fatekit_spec import Array

from .compiled import jit
from .connectivities import umap_connectivities
from .knn import nearest_in, nearest_neighbors
from .pca import principal_components

_MOST_LAID_OUT = 10_000
_NEIGHBORS = 29
_EPOCHS = 200
_REPULSIONS = 5
# Similarity in the plane is 1 / (1 + a d²): UMAP's curve with b = 1, which needs no powers.
# This a is close to the fit for scanpy's default min_dist of 0.5.
_A = 0.7


def umap_layout(points: Array, rng: np.random.Generator) -> Array:
    """Return cells x 2 for `points`, such as principal components.

    Of more than 10,000 cells, a sample is laid out and the rest are placed among their nearest.
    """
    if len(points) <= _MOST_LAID_OUT:
        return _lay_out(points, rng)
    sample = rng.choice(len(points), _MOST_LAID_OUT, replace=False)
    anchors = _lay_out(points[sample], rng)
    around = anchors[nearest_in(points[sample], points, 5)[0]]
    # Anchors far from the median are left out: a mean would fall in the gap between clusters.
    gaps = np.linalg.norm(around - np.median(around, axis=1, keepdims=True), axis=2)
    weights = rng.exponential(size=gaps.shape) * (gaps <= np.median(gaps, axis=1, keepdims=True))
    layout: Array = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), around)
    layout[sample] = anchors
    return layout.astype(np.float32)


def _lay_out(points: Array, rng: np.random.Generator) -> Array:
    layout = rng.normal(0, 1e-3, (len(points), 2))
    if len(points) > 2:
        start = principal_components(points, 2)
        layout[:, : start.shape[1]] += 10 * start / (np.abs(start).max() or 1)
        edges = umap_connectivities(*nearest_neighbors(points, _NEIGHBORS)).tocoo()
        for epoch in range(_EPOCHS):
            # An edge takes part in a share of the epochs equal to its weight.
            due = np.flatnonzero(rng.random(edges.nnz, np.float32) < edges.data)
            others = rng.integers(len(points), size=(len(due), _REPULSIONS), dtype=np.int32)
            _descend(layout, edges.row[due], edges.col[due], others, 1 - epoch / _EPOCHS)
    return layout.astype(np.float32)


@jit
def _descend(layout: Array, cells: Array, neighbors: Array, others: Array, rate: float) -> None:
    """Pull the ends of each edge together, and push its first cell away from random others."""
    for edge in range(len(cells)):
        cell, neighbor = cells[edge], neighbors[edge]
        x, y = layout[cell, 0], layout[cell, 1]
        dx, dy = x - layout[neighbor, 0], y - layout[neighbor, 1]
        pull = rate * 2 * _A / (1 + _A * (dx * dx + dy * dy))
        layout[neighbor, 0] += pull * dx
        layout[neighbor, 1] += pull * dy
        step_x, step_y = -pull * dx, -pull * dy
        for draw in range(_REPULSIONS):
            other = others[edge, draw]
            dx, dy = x - layout[other, 0], y - layout[other, 1]
            square = dx * dx + dy * dy
            push = 2 / ((1e-3 + square) * (1 + _A * square))
            step_x += rate * min(max(push * dx, -4.0), 4.0)
            step_y += rate * min(max(push * dy, -4.0), 4.0)
        layout[cell, 0], layout[cell, 1] = x + step_x, y + step_y
