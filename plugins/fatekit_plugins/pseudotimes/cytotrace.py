"""A pseudotime from the number of genes that a cell expresses."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

if TYPE_CHECKING:
    from anndata import AnnData

ENOUGH_GENES = 10_000


@attrs.frozen
class CytoTrace(spec.Pseudotime):
    """Cells that express more genes are earlier. Needs no root.

    The score is the smoothed mean expression of the genes that correlate best with the number of
    detected genes. It is reversed and scaled to run from 0 to 1.
    """

    name = "cytotrace"
    reads_any_layer = False
    needs_root = False
    citations = (
        "Gulati GS, et al. (2020) Single-cell transcriptional diversity is a hallmark of "
        "developmental potential. Science 367, 405-411.",
    )

    n_genes: int = option(200, "How many genes make up the score.", at_least=1)
    layer: str | None = option(None, "A layer of smoothed expression; by default, X is smoothed.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        layer = (spec.Need(f"layers/{self.layer}"),) if self.layer else ()
        return (spec.needs.EXPRESSION, spec.needs.GRAPH, *layer)

    def check(self, adata: AnnData) -> None:
        # From either of these, the preprocessor 'normalize' may yet restore the zeros.
        if adata.raw is None and "spliced" not in adata.layers:
            _refuse_scaled(adata)

    def run(self, adata: AnnData, roots: spec.Array, context: spec.Context) -> spec.Array:
        import numpy as np

        from fatekit.numerics.expression import by_rows
        from fatekit.numerics.smoothing import NeighborMeans

        from ._potency import log_expression, marker_weights

        _refuse_scaled(adata)
        if adata.n_vars < ENOUGH_GENES:
            context.warn(
                f"CytoTRACE is meant for whole transcriptomes. Among only {adata.n_vars:,} genes, "
                "progenitors may not express the most: check that the initial state makes sense."
            )
        expression = log_expression(adata.X, adata.layers.get(keys.COUNTS))
        weights = marker_weights(expression, self.n_genes)
        if self.layer:
            potency = by_rows(adata.layers[self.layer]) @ weights
        else:
            potency = NeighborMeans(spec.neighbor_graph(adata))(expression @ weights[:, None])[:, 0]
        if not np.ptp(potency) > 0:
            raise spec.DataError(
                "The CytoTRACE score is NaN, or the same in every cell, as it is when all cells "
                "are each other's neighbours. With few cells, lower "
                "preprocessor.neighbors.n_neighbors."
            )
        times: spec.Array = ((potency.max() - potency) / np.ptp(potency)).astype(float)
        return times


def _refuse_scaled(adata: AnnData) -> None:
    from fatekit.numerics.expression import expression_scale

    has_counts = keys.COUNTS in adata.layers
    if not has_counts and adata.X is not None and expression_scale(adata.X) == "scaled":
        raise spec.DataError(
            "CytoTRACE counts the genes detected in each cell, but X has negative values: it "
            "was scaled or centred, which hides the zeros. Put counts or log-normalised "
            f"expression in X, or counts in layers[{keys.COUNTS!r}]."
        )
