"""Imputation by diffusion on the neighbour graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

if TYPE_CHECKING:
    from anndata import AnnData

MOST_VALUES = 2**31  # 8 GiB
_BLOCK_GENES = 64


@attrs.frozen
class Magic(spec.Preprocessor):
    """Impute expression by diffusing it over the neighbour graph (MAGIC).

    Imputed values are dense, so only the chosen genes are kept: in `obsm["magic"]`, and flagged in
    `var["magic_genes"]`. If all genes are chosen, they go to `layers["magic"]`. Either way,
    `layer = "magic"` in `[trends]` draws curves from them.
    """

    name = "magic"
    reads_any_layer = False
    citations = (
        "van Dijk D, et al. (2018) Recovering gene interactions from single-cell data using data "
        "diffusion. Cell 174, 716-729.",
    )

    genes: Literal["variable", "all"] | tuple[str, ...] = option(
        "variable", "'variable' for the highly variable genes, 'all', or a list of names."
    )
    n_steps: int = option(3, "The number of diffusion steps, MAGIC's t.", at_least=1, at_most=100)

    def __attrs_post_init__(self) -> None:
        if not self.genes or (
            isinstance(self.genes, str) and self.genes not in ("variable", "all")
        ):
            raise spec.OptionError("genes is 'variable', 'all' or a list of at least one name.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return spec.needs.EXPRESSION, spec.needs.GRAPH

    @property
    def provides(self) -> tuple[str, ...]:
        return (f"{'layers' if self.genes == 'all' else 'obsm'}/{self.name}",)

    def check(self, adata: AnnData) -> None:
        if self.genes != "variable":
            self._chosen(adata)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        import numpy as np

        chosen = self._chosen(adata)
        imputed = _diffuse(adata.X, chosen, spec.neighbor_graph(adata), self.n_steps, context)
        result = spec.shallow_copy(adata)
        result.layers.pop(self.name, None)
        result.obsm.pop(self.name, None)
        (result.layers if self.genes == "all" else result.obsm)[self.name] = imputed
        result.var[f"{self.name}_genes"] = np.isin(np.arange(adata.n_vars), chosen)
        return result

    def _chosen(self, adata: AnnData) -> spec.Array:
        """Return the positions of the genes, rising."""
        import numpy as np

        from ._inputs import variable_genes

        if isinstance(self.genes, str):
            chosen = np.arange(adata.n_vars) if self.genes == "all" else variable_genes(adata)
        else:
            if missing := [gene for gene in self.genes if gene not in adata.var_names]:
                raise spec.DataError(spec.unknown("gene", missing[0], adata.var_names))
            chosen = np.flatnonzero(adata.var_names.isin(self.genes))
        if adata.n_obs * len(chosen) > MOST_VALUES:
            raise spec.DataError(
                f"Imputing {len(chosen):,} genes in {adata.n_obs:,} cells would take over 8 GiB. "
                f"Give magic a list of at most {MOST_VALUES // adata.n_obs:,} genes."
            )
        return chosen


def _diffuse(
    expression: spec.Matrix,
    genes: spec.Array,
    graph: spec.Sparse,
    steps: int,
    context: spec.Context,
) -> spec.Array:
    """Return cells x `genes` after `steps` of the walk on `graph`, a block of genes at a time."""
    import numpy as np
    import scipy.sparse

    from fatekit.numerics.expression import by_rows, cell_totals, dense_columns
    from fatekit.numerics.ordering import locality_order, reordered
    from fatekit.numerics.products import recur

    # As in MAGIC's kernel, a cell is as similar to itself as any two cells can be.
    affinities = graph + scipy.sparse.diags((graph.max() or 1) - graph.diagonal())
    walk = scipy.sparse.csr_matrix(scipy.sparse.diags(1 / cell_totals(affinities)) @ affinities)
    order = locality_order(walk)
    walk, expression = reordered(walk, order), by_rows(expression)
    imputed = np.empty((len(order), len(genes)), np.float32)
    for first in range(0, len(genes), _BLOCK_GENES):
        columns = slice(first, first + _BLOCK_GENES)
        block = dense_columns(expression, genes[columns])[order].astype(np.float64)
        spare = np.zeros_like(block)
        for _ in range(steps):
            block, spare = recur(walk, block, spare), block
        imputed[order, columns] = block
        context.progress(min(1, columns.stop / len(genes)))
    return imputed
