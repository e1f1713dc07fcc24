"""Read the space in which a plugin measures distances between cells."""

import numpy as np
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.expression import by_rows


def read_points(adata: AnnData, key: str) -> spec.Array:
    """Return `obsm[key]`, dense and finite."""
    points = by_rows(adata.obsm[key])
    dense: spec.Array = points if isinstance(points, np.ndarray) else points.toarray()
    if (broken := ~np.isfinite(dense).all(axis=1)).any():
        cells = spec.sample_of(adata.obs_names[broken])
        raise spec.DataError(f"obsm/{key} is NaN or infinite in the cells {cells}. Remove them.")
    return dense
