"""Reading an AnnData, and deriving a new one, without touching the original."""

import warnings

import pandas as pd
from anndata import AnnData

from .errors import DataError, unknown


def shallow_copy(adata: AnnData) -> AnnData:
    """Return an AnnData that shares every array with `adata`, and can be added to freely."""
    with warnings.catch_warnings():
        # The user heard about duplicate names when `adata` was made.
        warnings.filterwarnings("ignore", ".*names are not unique")
        return AnnData(
            adata.X,
            obs=adata.obs.copy(),
            var=adata.var.copy(),
            uns=dict(adata.uns),
            obsm=dict(adata.obsm),
            varm=dict(adata.varm),
            obsp=dict(adata.obsp),
            varp=dict(adata.varp),
            layers={key: layer for key, layer in adata.layers.items() if key is not None},
            raw=adata.raw,
        )


def cluster_labels(adata: AnnData, key: str) -> pd.Series:
    """Return `obs[key]` as a categorical of strings, with no unused category. NaN stays NaN."""
    if key not in adata.obs:
        raise DataError(unknown("obs column", key, adata.obs.columns))
    labels: pd.Series = adata.obs[key].astype("category").cat.remove_unused_categories()
    # Integer labels turn into floats as soon as one is missing.
    names = [
        str(int(name)) if isinstance(name, float) and name.is_integer() else str(name)
        for name in labels.cat.categories
    ]
    return labels.cat.rename_categories(names)
