"""The kernel of plain similarity."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ..citations import CELLRANK

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Connectivity(spec.Kernel):
    """Move to similar cells, in no particular direction.

    A small share of it makes a directed kernel robust to noise.
    """

    name = "connectivity"
    reads_any_layer = False
    citations = (CELLRANK,)

    density_normalize: bool = option(True, "Keep the walk from being drawn to dense regions.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return (spec.needs.GRAPH,)

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        from fatekit.numerics.density import density_normalized

        from ._edges import chain_from

        graph = spec.neighbor_graph(adata)
        weights = density_normalized(graph, graph) if self.density_normalize else graph
        return chain_from(weights, adata.obs_names, context)
