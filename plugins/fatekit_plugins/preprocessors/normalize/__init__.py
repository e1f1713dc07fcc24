"""From counts to log-normalised expression."""

from __future__ import annotations

from collections.abc import Set
from typing import TYPE_CHECKING, Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ...citations import SCANPY

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Normalize(spec.Preprocessor):
    """Drop empty cells, normalise and log the counts, and flag the variable genes.

    Steps that the data has been through are not repeated. Every gene is kept, and so are the
    counts, in the layer `counts`. If X is missing or scaled, counts or log values are taken from
    the layer `counts`, from `.raw` or from the layer `spliced`.
    """

    name = "normalize"
    citations = (SCANPY,)

    layer: str | None = option(None, "The layer to start from, or 'raw' for `.raw`. Default: X.")
    scale: Literal["counts", "normalized", "log"] | None = option(
        None, "What the values are. Default: told from the values."
    )
    min_genes: int | None = option(
        None,
        "Drop cells with fewer detected genes. Default: drop cells without counts, "
        "unless the input's graph links them.",
        at_least=0,
    )
    n_top_genes: int | None = option(
        None, "The most genes to flag as variable. Default: the input's flags, or 2000.", at_least=2
    )

    @property
    def provides(self) -> tuple[str, ...]:
        return ("X", f"var/{keys.VARIABLE}")

    def layers_used(self, adata: AnnData, offered: Set[str]) -> Set[str]:
        from fatekit.numerics.expression import expression_scale

        from ._steps import is_selected

        if self.layer is not None or adata.X is None:
            return offered
        if (scale := self.scale or expression_scale(adata.X)) == "scaled":
            return offered
        if self._flags_genes(adata) and not is_selected(adata, scale, self._gene_count):
            return {keys.COUNTS, "spliced", "unspliced"}
        return {keys.COUNTS}

    def _flags_genes(self, adata: AnnData) -> bool:
        return self.n_top_genes is not None or keys.VARIABLE not in adata.var

    @property
    def _gene_count(self) -> int:
        return self.n_top_genes or 2000

    def footprint(self, adata: AnnData) -> spec.Footprint:
        from fatekit.numerics.expression import expression_scale, stored_values

        if adata.X is None or (self.scale or expression_scale(adata.X)) in ("log", "scaled"):
            return spec.Footprint()
        return spec.Footprint(kept=4 * stored_values(adata.X).size)

    def check(self, adata: AnnData) -> None:
        from ._steps import sources

        sources(adata, self.layer)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        from ._steps import choose_source, drop_cells, flag_variable_genes, log_expression

        source = choose_source(adata, self.layer, self.scale, context)
        result = spec.shallow_copy(adata)
        if source.name != "X" or source.scale in ("counts", "normalized"):
            log_expression(result, source)
        if self.min_genes is not None or source.scale == "counts":
            result = drop_cells(result, self.min_genes, context)
        if self._flags_genes(adata):
            result.var[keys.VARIABLE] = flag_variable_genes(result, source.scale, self._gene_count)
        return result
