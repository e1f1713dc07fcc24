"""Builders that join the clusters by a spanning tree."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ...citations import CAPITAL

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

FORKS_HELP = (
    "Move a cluster up to its grandparent if the two touch in the neighbour graph. A plain "
    "spanning tree often hangs one of two sister branches from the other."
)


@attrs.frozen
class MinimumSpanningTree(spec.TrajectoryBuilder):
    """The minimum spanning tree of the clusters' median centroids."""

    name = "mst"
    reads_any_layer = False
    citations = (CAPITAL,)

    use_rep: str = option(keys.PCA, "The obsm entry in which centroids are measured.")
    restore_forks: bool = option(True, FORKS_HELP)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        space = spec.Need(f"obsm/{self.use_rep}", remedy="Set use_rep, or add 'neighbors'.")
        return (spec.needs.CLUSTERS, space, *([spec.needs.GRAPH] if self.restore_forks else []))

    def run(
        self,
        adata: AnnData,
        roots: spec.Array,
        states: spec.States | None,
        fates: pd.DataFrame | None,
        context: spec.Context,
    ) -> spec.Trajectory:
        from . import _trees

        clusters = spec.cluster_labels(adata, context.cluster_key or adata.uns[keys.CLUSTER_KEY])
        lengths = _trees.centroid_distances(adata.obsm[self.use_rep], clusters)
        tree = _trees.spanning_tree(clusters, lengths, roots)
        if not self.restore_forks:
            return tree
        return _trees.with_forks(tree, _trees.contacts(spec.neighbor_graph(adata), clusters))


@attrs.frozen
class Paga(spec.TrajectoryBuilder):
    """The spanning tree of the strongest connections between clusters in the neighbour graph.

    The strength of a connection is the weight of its edges over the weight expected by chance.
    """

    name = "paga"
    reads_any_layer = False
    citations = (
        "Wolf FA, et al. (2019) PAGA: graph abstraction reconciles clustering with trajectory "
        "inference through a topology preserving map of single cells. Genome Biol 20, 59.",
    )

    restore_forks: bool = option(True, FORKS_HELP)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return spec.needs.CLUSTERS, spec.needs.GRAPH

    def run(
        self,
        adata: AnnData,
        roots: spec.Array,
        states: spec.States | None,
        fates: pd.DataFrame | None,
        context: spec.Context,
    ) -> spec.Trajectory:
        from . import _trees

        clusters = spec.cluster_labels(adata, context.cluster_key or adata.uns[keys.CLUSTER_KEY])
        contacts = _trees.contacts(spec.neighbor_graph(adata), clusters)
        tree = _trees.spanning_tree(clusters, -_trees.enrichment(contacts), roots)
        if loose := [n for n, up in tree.parents.items() if up and not contacts.loc[n, up]]:
            raise spec.DataError(
                f"The neighbour graph does not connect the clusters {spec.sample_of(loose)} to "
                "the root. Use the builder 'mst', which bridges gaps, or more neighbours."
            )
        return _trees.with_forks(tree, contacts) if self.restore_forks else tree
