"""A tree that the user brings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData


@attrs.frozen
class Given(spec.TrajectoryBuilder):
    """Any tree over the clusters, written as the parent of each.

    The root is the cluster that has no parent. Clusters that are not named stay off the tree.
    """

    name = "given"
    reads_any_layer = False

    parents: dict[str, str] | None = option(None, "The parent of each cluster but the root.")
    tree_key: str = option("tree", "The uns entry with such a mapping, if `parents` is not set.")

    @property
    def needs_root(self) -> bool:
        return False

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        stored = spec.Need(f"uns/{self.tree_key}", remedy="Set parents or tree_key.")
        return (spec.needs.CLUSTERS, *([stored] if self.parents is None else []))

    def run(
        self,
        adata: AnnData,
        roots: spec.Array,
        states: spec.States | None,
        fates: pd.DataFrame | None,
        context: spec.Context,
    ) -> spec.Trajectory:
        import pandas as pd

        clusters = spec.cluster_labels(adata, context.cluster_key or adata.uns[keys.CLUSTER_KEY])
        given = adata.uns[self.tree_key] if self.parents is None else self.parents
        if not isinstance(given, Mapping):
            raise spec.DataError(f"uns[{self.tree_key!r}] must map each cluster to its parent.")
        # TOML and tables have no None, so they leave the root's parent blank.
        links = {str(node): str(up) for node, up in given.items() if pd.notna(up) and up != ""}
        parents = dict.fromkeys(links.values()) | links
        for node in parents:
            if node not in clusters.cat.categories:
                raise spec.DataError(spec.unknown("cluster", node, clusters.cat.categories))
        off_tree = [name for name in clusters.cat.categories if name not in parents]
        try:
            return spec.Trajectory(clusters.cat.remove_categories(off_tree), parents)
        except spec.InvalidResultError as error:
            raise spec.DataError(f"The given parents do not form a tree: {error}.") from None
