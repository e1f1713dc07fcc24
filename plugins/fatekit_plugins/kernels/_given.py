"""Edge weights that the user brings: the name of an obsp entry, or of a file."""

from __future__ import annotations

from typing import TYPE_CHECKING

import fatekit_spec as spec

if TYPE_CHECKING:
    from anndata import AnnData

SUFFIXES = (".npz", ".mtx", ".mtx.gz")


def files_of(source: str | None) -> tuple[str, ...]:
    return (source,) if source and source.endswith(SUFFIXES) else ()


def needs_of(source: str | None) -> tuple[spec.Need, ...]:
    remedy = "Name an entry of obsp, or a .npz or .mtx file."
    return (spec.Need(f"obsp/{source}", remedy=remedy),) if source and not files_of(source) else ()


def read_weights(source: str, adata: AnnData) -> spec.Sparse:
    """Return a copy of the weights, checked against the cells of `adata`."""
    import numpy as np

    given = _load(source) if files_of(source) else adata.obsp[source]
    weights = spec.Sparse(given, dtype=float, copy=True)
    if weights.shape != (adata.n_obs, adata.n_obs):
        raise spec.DataError(
            f"{source} has shape {weights.shape}, but there are {adata.n_obs} cells. If some were "
            "filtered out, put the matrix in obsp, where it follows the cells."
        )
    weights.eliminate_zeros()
    is_bad = ~np.isfinite(weights.data) | (weights.data < 0)
    if is_bad.any():
        cells = adata.obs_names[np.unique(weights.tocoo().row[is_bad])]
        raise spec.DataError(
            f"{source} has negative, NaN or infinite weights in the rows of "
            f"{spec.sample_of(cells)}."
        )
    return weights


def _load(path: str) -> spec.Matrix:
    from zipfile import BadZipFile

    import scipy.io
    import scipy.sparse

    try:
        return (
            scipy.sparse.load_npz(path)
            if path.endswith(".npz")
            else scipy.io.mmread(path, spmatrix=False)
        )
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise spec.DataError(
            f"{path} is not a matrix written by scipy.sparse.save_npz or in Matrix Market format: "
            f"{error}"
        ) from error
