"""A two-dimensional picture of the cells."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

if TYPE_CHECKING:
    from anndata import AnnData

_LAYOUT = "X_umap"


@attrs.frozen
class Umap(spec.Preprocessor):
    """Lay the cells out in two dimensions with UMAP, for plots.

    A layout that the input has in `X_umap` is kept, unless `use_rep` is set.
    """

    name = "umap"
    reads_any_layer = False
    citations = (
        "McInnes L, Healy J, Melville J (2018) UMAP: uniform manifold approximation and "
        "projection for dimension reduction. arXiv:1802.03426.",
    )

    use_rep: str | None = option(None, "The obsm entry to lay out. Default: X_pca.")

    @property
    def randomized(self) -> bool:
        return True

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        if self.use_rep:
            return (spec.Need(f"obsm/{self.use_rep}"),)
        remedy = spec.needs.GRAPH.remedy
        return (spec.Need(f"obsm/{keys.PCA}", f"obsm/{_LAYOUT}", remedy=remedy),)

    @property
    def provides(self) -> tuple[str, ...]:
        return (f"obsm/{_LAYOUT}",)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        result = spec.shallow_copy(adata)
        if self.use_rep or _LAYOUT not in adata.obsm:
            from fatekit.numerics.layout import umap_layout

            from ._inputs import representation

            points = representation(adata, self.use_rep or keys.PCA)
            result.obsm[_LAYOUT] = umap_layout(points, context.rng)
        return result
