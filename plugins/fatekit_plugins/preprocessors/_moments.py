"""Spliced and unspliced abundances, corrected for depth and averaged over neighbours."""

import numpy as np
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.expression import (
    by_rows,
    dense_columns,
    depth_factors,
    expression_scale,
    stored_values,
)
from fatekit.numerics.smoothing import NeighborMeans

from ._genes import MIN_SHARED_COUNTS, shared_counts
from ._inputs import require_finite, variable_genes
from ._splicing import LAYERS_REMEDY


class Moments:
    """Computes moments for a few genes at a time, so that the layers are never dense."""

    def __init__(self, adata: AnnData, min_shared_counts: int | None = None) -> None:
        self._layers = [_layer(adata, name) for name in ("spliced", "unspliced")]
        are_counts = any(expression_scale(layer) == "counts" for layer in self._layers)
        self._factors = [
            depth_factors(layer) if are_counts else np.ones(adata.n_obs, np.float32)
            for layer in self._layers
        ]
        self._smooth = NeighborMeans(spec.neighbor_graph(adata))
        variable = variable_genes(adata)
        least = MIN_SHARED_COUNTS if min_shared_counts is None else min_shared_counts
        self.genes: spec.Array = variable[shared_counts(*self._layers)[variable] >= least]
        """The numbers of the variable genes with enough counts for a fit."""
        if not len(self.genes):
            raise spec.DataError(
                f"No variable gene has {least} counts in cells with both kinds. {LAYERS_REMEDY}"
            )

    def abundances(self, genes: spec.Array) -> list[spec.Array]:
        """Return the spliced and the unspliced values of `genes`, before averaging."""
        blocks = [dense_columns(layer, genes) for layer in self._layers]
        for block, factors in zip(blocks, self._factors, strict=True):
            block *= factors[:, None]
        return blocks

    def of(self, genes: spec.Array) -> list[spec.Array]:
        """Return the spliced and the unspliced moments of `genes`."""
        return [self._smooth(block) for block in self.abundances(genes)]


def _layer(adata: AnnData, name: str) -> spec.Matrix:
    if name not in adata.layers:
        raise spec.DataError(f"The data has no layer {name!r}. {LAYERS_REMEDY}")
    layer = by_rows(adata.layers[name])
    require_finite(layer, f"The layer {name!r}", adata)
    if stored_values(layer).min(initial=0) < 0:
        raise spec.DataError(f"The layer {name!r} has negative values; it must hold counts.")
    return layer
