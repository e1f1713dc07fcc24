"""Read the matrices that several preprocessors start from."""

import numpy as np
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.expression import stored_values


def require_finite(matrix: spec.Matrix, where: str, adata: AnnData) -> None:
    """Refuse NaN and infinity in a matrix with one row for each cell, and name the cells."""
    with np.errstate(invalid="ignore", over="ignore"):
        if np.isfinite(stored_values(matrix).sum()):
            return
    entries = scipy.sparse.coo_matrix(matrix.astype(np.float64))
    cells = adata.obs_names[np.unique(entries.row[~np.isfinite(entries.data)])]
    if len(cells):
        raise spec.DataError(
            f"{where} has NaN or infinite values in the cells {spec.sample_of(cells)}. "
            "Replace the values, or remove these cells."
        )


def representation(adata: AnnData, key: str) -> spec.Array:
    """Return `obsm[key]` as a dense matrix of finite numbers."""
    given = adata.obsm[key]
    points: spec.Array = given.toarray() if scipy.sparse.issparse(given) else np.asarray(given)
    if points.dtype.kind not in "biuf":
        raise spec.DataError(f"obsm[{key!r}] must hold numbers to measure distances in.")
    points = points.reshape(adata.n_obs, -1)
    require_finite(points, f"obsm[{key!r}]", adata)
    return points


def variable_genes(adata: AnnData) -> spec.Array:
    """Return the numbers of the genes flagged as variable, or of all if none is flagged."""
    if spec.keys.VARIABLE in adata.var:
        flagged = np.flatnonzero(adata.var[spec.keys.VARIABLE].isin([True]))
        if len(flagged):
            return flagged
    return np.arange(adata.n_vars)
