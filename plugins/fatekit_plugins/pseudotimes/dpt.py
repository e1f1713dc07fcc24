"""Diffusion pseudotime."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import option

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class DiffusionPseudotime(spec.Pseudotime):
    """Diffusion distance from the root, over walks of every length on the neighbour graph.

    Times run from 0 to 1. Cells that the graph does not connect to the root get NaN.
    """

    name = "dpt"
    reads_any_layer = False
    citations = (
        "Haghverdi L, Büttner M, Wolf FA, Buettner F, Theis FJ (2016) Diffusion pseudotime "
        "robustly reconstructs lineage branching. Nat Methods 13, 845-848.",
    )

    n_components: int = option(10, "Diffusion components, with the constant one.", at_least=2)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return (spec.needs.GRAPH,)

    def run(self, adata: AnnData, roots: spec.Array, context: spec.Context) -> spec.Array:
        from fatekit.numerics.density import density_normalized

        from ._diffusion import DiffusionMap
        from ._rooted import times_from_roots

        def distances(graph: spec.Sparse, roots: spec.Array) -> spec.Array:
            kernel = density_normalized(graph, graph)
            diffusion = DiffusionMap.of(kernel, self.n_components, context)
            return diffusion.distances_from(diffusion.innermost(roots))

        graph = spec.neighbor_graph(adata)
        # Diffusion maps need symmetry, which a graph from another tool may lack.
        return times_from_roots(distances, graph + graph.T, roots, adata.obs_names, context)
