"""Palantir's pseudotime."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Palantir(spec.Pseudotime):
    """Shortest paths from the root in multiscale diffusion space, refined through waypoints.

    Times run from 0 to 1. Cells that no chain of neighbours connects to the root get NaN.
    """

    name = "palantir"
    reads_any_layer = False
    citations = (
        "Setty M, et al. (2019) Characterization of cell fate probabilities in single-cell data "
        "with Palantir. Nat Biotechnol 37, 451-460.",
    )

    use_rep: str = option(keys.PCA, "The obsm entry to measure distances in.")
    n_neighbors: int = option(30, "The size of a neighbourhood, with the cell itself.", at_least=3)
    n_components: int | None = option(
        None,
        "Diffusion components, with the constant one. By default, up to the widest gap among the "
        "first ten eigenvalues.",
        at_least=2,
    )
    n_waypoints: int = option(1200, "Cells from which the times are refined.", at_least=1)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return (spec.Need(f"obsm/{self.use_rep}", remedy=spec.needs.GRAPH.remedy),)

    def run(self, adata: AnnData, roots: spec.Array, context: spec.Context) -> spec.Array:
        from ..representation import read_points
        from ._diffusion import DiffusionMap
        from ._rooted import times_from_roots
        from ._waypoints import adaptive_kernel, multiscale_space, path_graph, refined_times

        def path_lengths(kernel: spec.Sparse, roots: spec.Array) -> spec.Array:
            diffusion = DiffusionMap.of(kernel, self.n_components or 10, context)
            space = multiscale_space(diffusion, self.n_components)
            graph = path_graph(space, self.n_neighbors - 1, bridges=kernel)
            return refined_times(graph, space, diffusion.innermost(roots), self.n_waypoints)

        kernel = adaptive_kernel(read_points(adata, self.use_rep), self.n_neighbors - 1)
        return times_from_roots(path_lengths, kernel, roots, adata.obs_names, context)
