"""A data set as the user gave it."""

from functools import cached_property
from typing import Self

import attrs
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from fatekit_spec import DataError, cluster_labels, keys, shallow_copy
from fatekit_spec.codec import fingerprint

USUAL_CLUSTER_KEYS = ("clusters", "leiden", "louvain")


@attrs.define(eq=False, slots=False)
class Input:
    adata: AnnData
    origin: dict[str, str] = attrs.Factory(dict)
    """The arguments of `read_data`, if it came from a file."""

    @classmethod
    def of(cls, adata: AnnData, **origin: str) -> Self:
        if not isinstance(adata, AnnData):
            kind = type(adata).__name__
            raise DataError(f"A pipeline runs on AnnData, not {kind}. fk.read_data opens a file.")
        if not adata.n_obs:
            raise DataError("The data has no cells. Check how it was filtered.")
        if adata.isbacked:
            adata = adata.to_memory()
        return cls(shallow_copy(adata.copy() if adata.is_view else adata), origin)

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.adata)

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
