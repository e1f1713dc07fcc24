"""Changing the measured values of an input."""

from collections.abc import Callable

import numpy as np
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.expression import by_rows, expression_scale, stored_values
from fatekit_spec import Array, Matrix, keys

MEASURED_LAYERS = ("spliced", "unspliced", keys.COUNTS)

BLOCK = 1000
"""Cells that are dense at one time."""


def with_noise(adata: AnnData, sd: float, rng: np.random.Generator) -> AnnData:
    def add_noise(matrix: Matrix) -> Matrix:
        floor = 0 if stored_values(matrix).min(initial=0) >= 0 else -np.inf
        tidy = np.round if expression_scale(matrix) == "counts" else np.asarray
        return _by_block(matrix, lambda block: tidy(rng.normal(block, sd).clip(min=floor)))

    return _remeasured(adata, add_noise)


def with_batch_effect(adata: AnnData, sd: float, rng: np.random.Generator) -> AnnData:
    """Scale each gene by a factor of its own, and round at random so that means are exact."""
    factors = rng.lognormal(0, sd, adata.n_vars)

    def scale(matrix: Matrix) -> Matrix:
        if expression_scale(matrix) != "counts":
            raise spec.DataError("A batch effect needs raw counts. Leave batch_effect out.")
        return _by_block(matrix, lambda block: np.floor(block * factors + rng.random(block.shape)))

    return _remeasured(adata, scale)


def _remeasured(adata: AnnData, change: Callable[[Matrix], Matrix]) -> AnnData:
    """Return the changed measurements, without anything that was computed from the old ones."""
    layers = {k: change(by_rows(adata.layers[k])) for k in MEASURED_LAYERS if k in adata.layers}
    values = None if adata.X is None else change(by_rows(adata.X))
    return AnnData(values, adata.obs.copy(), adata.var[[]].copy(), layers=layers)


def _by_block(matrix: Matrix, change: Callable[[Array], Array]) -> Matrix:
    rows = scipy.sparse.csr_matrix(matrix)
    blocks = (rows[start : start + BLOCK].toarray() for start in range(0, rows.shape[0], BLOCK))
    changed = [scipy.sparse.csr_matrix(change(block), dtype=np.float32) for block in blocks]
    return scipy.sparse.vstack(changed, format="csr")
