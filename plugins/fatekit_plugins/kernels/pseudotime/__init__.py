"""Kernels that direct the neighbour graph along a pseudotime."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ... import pseudotimes
from ...citations import CELLRANK_2

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class _AlongTime(spec.Kernel):
    """Weakens or removes the edges that lead into the past."""

    scheme: Literal["hard", "soft"] = option(
        "hard", "Remove edges into the past, or weaken them by how far back they lead."
    )
    keep_fraction: float = option(
        0.3,
        "Hard: the share of a cell's edges, the strongest and at most 30, that stay in any case.",
        at_least=0,
        at_most=1,
    )
    steepness: float = option(10.0, "Soft: how fast weights fall with time gone back.", above=0)
    nu: float = option(0.5, "Soft: lower weakens every edge into the past more.", above=0)
    density_normalize: bool = option(False, "Keep the walk from being drawn to dense regions.")
    backward: bool = option(False, "Run against time.")

    def _chain_along(self, times: spec.Array, adata: AnnData, context: spec.Context) -> spec.Chain:
        import numpy as np

        from fatekit.numerics.density import density_normalized

        from .._edges import chain_from, with_weights
        from ._bias import hard_bias, soft_bias

        if np.nanmin(times) == np.nanmax(times):
            raise spec.DataError("All cells have the same time, which gives no direction.")
        if (timeless := np.isnan(times)).any():
            context.warn(
                f"The cells {spec.sample_of(adata.obs_names[timeless])} have no time, "
                "so the edges to and from them have no direction."
            )
        graph = spec.neighbor_graph(adata)
        times = -times if self.backward else times
        if self.scheme == "hard":
            weights = with_weights(graph, hard_bias(graph, times, self.keep_fraction))
        else:
            weights = with_weights(graph, soft_bias(graph, times, self.steepness, self.nu))
        if self.density_normalize:
            weights = density_normalized(weights, graph)
        return chain_from(weights, adata.obs_names, context, backward=self.backward)


@attrs.frozen
class Pseudotime(_AlongTime):
    """Move to neighbours that are later in a pseudotime.

    The unit of time does not matter. Edges to and from a cell without a time stay as they are.
    """

    name = "pseudotime"
    reads_any_layer = False
    citations = (CELLRANK_2,)

    time_key: str = option(
        keys.PSEUDOTIME, "The obs column with the times; by default, the pipeline's pseudotime."
    )

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        remedy = (
            "Set pseudotime.root to a cluster, a cell or a marker gene where the process starts, "
            "or kernel.pseudotime.time_key to a column of times."
        )
        return (spec.needs.GRAPH, spec.Need(f"obs/{self.time_key}", remedy=remedy))

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        from ...times import read_times

        return self._chain_along(read_times(adata, self.time_key), adata, context)


@attrs.frozen
class CytoTrace(_AlongTime):
    """Move to neighbours that express fewer genes. Needs counts alone, and no root.

    This is the kernel `pseudotime` on the pseudotime `cytotrace`.
    """

    name = "cytotrace"
    reads_any_layer = False
    citations = (*pseudotimes.CytoTrace.citations, CELLRANK_2)

    n_genes: int = option(200, "How many genes make up the score.", at_least=1)
    layer: str | None = option(None, "A layer of smoothed expression; by default, X is smoothed.")

    @property
    def _clock(self) -> pseudotimes.CytoTrace:
        return pseudotimes.CytoTrace(n_genes=self.n_genes, layer=self.layer)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return self._clock.requires

    def check(self, adata: AnnData) -> None:
        self._clock.check(adata)

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        import numpy as np

        times = self._clock.run(adata, roots=np.empty(0, int), context=context)
        return self._chain_along(times, adata, context)
