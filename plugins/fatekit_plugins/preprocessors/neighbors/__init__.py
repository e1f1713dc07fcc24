"""The graph of nearest neighbours that kernels, clusters and pseudotimes are built on."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ...citations import SCANPY

if TYPE_CHECKING:
    from anndata import AnnData

_HARMONY = (
    "Korsunsky I, et al. (2019) Fast, sensitive and accurate integration of single-cell data "
    "with Harmony. Nat Methods 16, 1289-1296."
)


@attrs.frozen
class Neighbors(spec.Preprocessor):
    """Link each cell to its nearest neighbours in principal-component space.

    The weights are UMAP's, as in scanpy. A graph that the input has is kept, unless an option is
    set or the graph is left over from before the cells were subset. Whenever a graph is built,
    `X_pca` holds the space that it was built in, so that later steps agree with it.
    """

    name = "neighbors"
    reads_any_layer = False
    citations = (SCANPY,)

    n_neighbors: int | None = option(
        None, "Neighbours of a cell, counting itself. Default: 30.", at_least=2
    )
    n_pcs: int | None = option(
        None,
        "Principal components, or leading columns of `use_rep`. "
        "Default: those in the input, or 30.",
        at_least=1,
    )
    use_rep: str | None = option(None, "The obsm entry to measure distances in, or 'X'.")
    batch_key: str | None = option(
        None, "The obs column of batches whose differences are removed before linking cells."
    )
    rebuild: bool | None = option(
        None, "Whether to replace the input's graph. Default: only if it looks left over."
    )

    def __attrs_post_init__(self) -> None:
        if self.rebuild is False and self._shapes_the_graph:
            raise spec.OptionError("rebuild = false keeps the graph, so no other option can apply.")

    @property
    def _shapes_the_graph(self) -> bool:
        return any((self.n_neighbors, self.n_pcs, self.use_rep, self.batch_key))

    @property
    def randomized(self) -> bool:
        return self.batch_key is not None

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        if self.use_rep is None:
            given = () if self.rebuild or self._shapes_the_graph else spec.needs.GRAPH.slots
            space = spec.Need("X", f"obsm/{keys.PCA}", *given, remedy=spec.needs.EXPRESSION.remedy)
        else:
            space = spec.Need("X" if self.use_rep == "X" else f"obsm/{self.use_rep}")
        return (space, spec.Need(f"obs/{self.batch_key}")) if self.batch_key else (space,)

    @property
    def provides(self) -> tuple[str, ...]:
        return (f"obsp/{keys.GRAPH}", f"obsm/{keys.PCA}")

    def footprint(self, adata: AnnData) -> spec.Footprint:
        if keys.GRAPH in adata.obsp and not (self.rebuild or self._shapes_the_graph):
            return spec.Footprint()
        links = adata.n_obs * min(self.n_neighbors or 30, adata.n_obs)
        return spec.Footprint(kept=24 * links, working=24 * links)

    def check(self, adata: AnnData) -> None:
        if adata.n_obs < 3:
            raise spec.DataError(f"A neighbour graph needs at least 3 cells, not {adata.n_obs}.")
        if self.batch_key and self.batch_key in adata.obs:
            from ._steps import batch_numbers

            batch_numbers(adata, self.batch_key)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        from ._harmony import remove_batch_effects
        from ._steps import batch_numbers, coordinates, has_sound_graph, with_graph

        self.check(adata)
        result = spec.shallow_copy(adata)
        if self.rebuild is None:
            keep = not self._shapes_the_graph and has_sound_graph(adata, context)
        else:
            keep = not self.rebuild and keys.GRAPH in adata.obsp
        if keep and (keys.PCA in adata.obsm or adata.X is None):
            return result
        result.obsm[keys.PCA] = coordinates(adata, self.use_rep, self.n_pcs)
        context.progress(0.3)
        if self.batch_key:
            batches = batch_numbers(adata, self.batch_key)
            result.obsm[keys.PCA] = remove_batch_effects(
                result.obsm[keys.PCA], batches, context.rng
            )
        return result if keep else with_graph(result, self.n_neighbors or 30, context)
