"""A data set as the user gave it."""

from __future__ import annotations

from collections.abc import Set
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import attrs
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from fatekit_spec import DataError, cluster_labels, keys, shallow_copy
from fatekit_spec.codec import fingerprint

if TYPE_CHECKING:
    from fatekit.io.h5ad import StoredLayers

USUAL_CLUSTER_KEYS = ("clusters", "leiden", "louvain")


@attrs.define(eq=False, slots=False)
class Input:
    adata: AnnData
    origin: dict[str, str] = attrs.Factory(dict)
    """The arguments of `read_data`, if it came from a file."""

    stored: StoredLayers | None = None
    """The layers in that file. `adata` has only those that were asked for."""

    @classmethod
    def open(cls, **origin: Any) -> Self:
        from fatekit.io.data import open_data

        adata, stored = open_data(**origin)
        return cls(adata, origin, stored)

    @classmethod
    def of(cls, adata: AnnData) -> Self:
        if not isinstance(adata, AnnData):
            kind = type(adata).__name__
            raise DataError(f"A pipeline runs on AnnData, not {kind}. fk.read_data opens a file.")
        if not adata.n_obs:
            raise DataError("The data has no cells. Check how it was filtered.")
        if adata.isbacked:
            adata = adata.to_memory()
        return cls(shallow_copy(adata.copy() if adata.is_view else adata))

    @cached_property
    def digest(self) -> str:
        # An annotation table changes obs alone.
        return fingerprint([self.stored.file_digest, self.adata.obs] if self.stored else self.adata)

    @property
    def unread_layers(self) -> Set[str]:
        return self.stored.names - set(self.adata.layers) if self.stored else set()

    def with_layers(self, names: Set[str]) -> Self:
        """Return the input with these of its unread layers in memory."""
        if not (self.stored and names):
            return self
        adata = shallow_copy(self.adata)
        adata.layers.update(self.stored.read(names))
        return attrs.evolve(self, adata=adata)

    @cached_property
    def cells(self) -> pd.Index:
        """The names of the cells, with duplicates numbered."""
        return make_index_unique(self.adata.obs_names)  # type: ignore[no-any-return]

    def working_copy(self, cluster_key: str | None) -> AnnData:
        """Return the data as steps see it: unique names, and a note of the clusters in use."""
        adata = shallow_copy(self.adata)
        adata.obs_names = self.cells
        adata.var_names_make_unique()
        return with_cluster_key(adata, cluster_key)


def with_cluster_key(adata: AnnData, cluster_key: str | None) -> AnnData:
    """Note in `adata` the column that the user chose or, failing that, a usual one."""
    adata.uns.pop(keys.CLUSTER_KEY, None)
    columns = {str(column).lower(): column for column in reversed(adata.obs.columns)}
    key = cluster_key or next((columns[key] for key in USUAL_CLUSTER_KEYS if key in columns), None)
    if key is not None:
        labels = cluster_labels(adata, key)
        if labels.isna().all() or len(labels.cat.categories) > max(100, adata.n_obs // 2):
            raise DataError(
                f"obs[{key!r}] has {len(labels.cat.categories)} different values for "
                f"{adata.n_obs} cells. Set cluster_key to a column of cluster labels."
            )
        adata.uns[keys.CLUSTER_KEY] = key
    return adata


def cluster_key_of(adata: AnnData) -> str | None:
    key: str | None = adata.uns.get(keys.CLUSTER_KEY)
    return key


def clusters_of(adata: AnnData) -> pd.Series | None:
    key = cluster_key_of(adata)
    return None if key is None else cluster_labels(adata, key)
