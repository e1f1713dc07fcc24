"""Clusters for data that comes without any."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Leiden(spec.Preprocessor):
    """Cluster the neighbour graph, unless the pipeline has a `cluster_key`.

    The clusters go to the obs column `leiden`, numbered from the largest, and later steps use them.
    """

    name = "leiden"
    reads_any_layer = False
    citations = (
        "Traag VA, Waltman L, van Eck NJ (2019) From Louvain to Leiden: guaranteeing "
        "well-connected communities. Sci Rep 9, 5233.",
    )

    resolution: float | None = option(
        None, "Higher gives more clusters. Default: the input's clusters, or 1.", above=0
    )

    @property
    def randomized(self) -> bool:
        return True

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return (spec.needs.GRAPH,)

    @property
    def provides(self) -> tuple[str, ...]:
        return (f"uns/{keys.CLUSTER_KEY}",)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        result = spec.shallow_copy(adata)
        if self.resolution is None and (context.cluster_key or self.name in adata.obs):
            result.uns[keys.CLUSTER_KEY] = context.cluster_key or self.name
            return result

        import pandas as pd

        from fatekit.numerics.leiden import leiden

        labels = leiden(spec.neighbor_graph(adata), self.resolution or 1.0, context.rng)
        names = pd.RangeIndex(labels.max() + 1).astype(str)
        result.obs[self.name] = pd.Categorical.from_codes(labels, names)
        result.uns.pop(f"{self.name}_colors", None)
        result.uns[keys.CLUSTER_KEY] = self.name
        return result
