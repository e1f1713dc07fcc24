"""Fuzzy memberships χ = XA from Schur vectors X: the rotation A that makes them crispest."""

import numpy as np

from fatekit_spec import Array


def weighted_basis(vectors: Array, weights: Array) -> Array:
    """Return a basis of the same space that is orthonormal under `weights` and starts with 1."""
    centered = vectors - weights @ vectors
    variances, axes = np.linalg.eigh(centered.T @ (weights[:, None] * centered))
    # Centring removed the constant, so the first axis has no variance.
    return np.column_stack(
        [np.ones(len(vectors)), centered @ (axes[:, 1:] / np.sqrt(variances[1:]))]
    )


def simplex_vertices(basis: Array) -> Array:
    """Return one cell for each state: each lies farthest from the span of those before it."""
    vertices = [np.einsum("ij,ij->i", basis, basis).argmax()]
    offsets = basis - basis[vertices[0]]
    distances = np.einsum("ij,ij->i", offsets, offsets)
    for _ in range(basis.shape[1] - 1):
        vertices.append(distances.argmax())
        direction = np.linalg.qr(offsets[vertices[1:]].T)[0][:, -1]
        distances -= (offsets @ direction) ** 2
    return np.array(vertices)


def feasible(rotation: Array, basis: Array) -> Array:
    """Shift and scale the rotation so that memberships are non-negative and sum to 1."""
    floors = -(basis[:, 1:] @ rotation[1:]).min(axis=0)
    return np.vstack([floors, rotation[1:]]) / floors.sum()


def crispness(rotation: Array) -> float:
    """Return a score from 1 / m, where all cells are alike, to 1, where none is shared."""
    return float(((rotation**2).sum(axis=0) / rotation[0]).mean())
