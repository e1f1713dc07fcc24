"""The trajectory builder my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData


@attrs.frozen
class MyMethod(spec.TrajectoryBuilder):
    """Join the clusters' mean positions by their minimum spanning tree."""

    name = "my_method"
    contract = 1

    use_rep: str = spec.option("X_pca", "The obsm entry with the positions.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return spec.needs.CLUSTERS, spec.Need(f"obsm/{self.use_rep}")

    def run(
        self,
        adata: AnnData,
        roots: spec.Array,
        states: spec.States | None,
        fates: pd.DataFrame | None,
        context: spec.Context,
    ) -> spec.Trajectory:
        import pandas as pd
        from scipy.sparse.csgraph import minimum_spanning_tree
        from scipy.spatial.distance import cdist

        groups = spec.cluster_labels(adata, str(context.cluster_key))
        positions = pd.DataFrame(adata.obsm[self.use_rep], adata.obs_names)
        centres = positions.groupby(groups, observed=True).mean()
        ones, others = minimum_spanning_tree(cdist(centres, centres)).nonzero()
        edges = zip(centres.index[ones], centres.index[others], strict=True)
        return spec.Trajectory.from_edges(groups, edges, groups.iloc[roots].mode()[0])


@spec.hookimpl
def fatekit_trajectory_builders() -> list[type[spec.Plugin]]:
    return [MyMethod]
