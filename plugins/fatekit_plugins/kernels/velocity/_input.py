"""Find a vector field in an AnnData, and read it a few cells at a time."""

import attrs
import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import Array, Matrix

from . import POSITION_REMEDY


@attrs.frozen(eq=False)
class Columns:
    """Some columns of a matrix. Reading them by rows spares a copy of the whole."""

    slot: str
    matrix: Matrix
    columns: Array
    cells: pd.Index

    def __call__(self, rows: Array) -> Array:
        """Return the rows, dense and in single precision."""
        block = self._read(rows)
        if not np.isfinite(block).all():
            whole = self._read(np.arange(len(self.cells)))
            broken = np.flatnonzero(~np.isfinite(whole).all(axis=1))
            raise spec.DataError(
                f"{self.slot} is NaN or infinite in the cells {spec.sample_of(self.cells[broken])}."
                " Remove them, or give them values; a velocity of 0 means no direction."
            )
        return block

    def _read(self, rows: Array) -> Array:
        if isinstance(self.matrix, np.ndarray):
            block = self.matrix[rows].take(self.columns, axis=1)
        else:
            block = self.matrix[rows][:, self.columns].toarray()
        return np.ascontiguousarray(block, dtype=np.float32)


def read_field(adata: AnnData, position_key: str, velocity_key: str) -> tuple[Columns, Columns]:
    """Return the positions and the velocities, of the genes whose velocity can be trusted."""
    group = "obsm" if velocity_key in adata.obsm else "layers"
    entries = getattr(adata, group)
    velocity_slot, velocities = f"{group}/{velocity_key}", _by_rows(entries[velocity_key])
    if position_key == "X":
        position_slot, positions = "X", _by_rows(adata.X)
    elif position_key in entries:
        position_slot, positions = f"{group}/{position_key}", _by_rows(entries[position_key])
    else:
        problem = spec.unknown(f"{group} entry", position_key, filter(None, entries))
        raise spec.DataError(
            f"The positions must lie beside {velocity_slot}. {problem} {POSITION_REMEDY}"
        )
    if positions.shape != velocities.shape:
        raise spec.DataError(
            f"{velocity_slot} has {velocities.shape[1]} columns, but {position_slot} has "
            f"{positions.shape[1]}. {POSITION_REMEDY}"
        )

    columns = np.arange(velocities.shape[1])
    if group == "layers" and (flag := f"{velocity_key}_genes") in adata.var:
        columns = columns[adata.var[flag].to_numpy(dtype=bool, na_value=False)]
    columns = _fitted(velocities, columns)
    if not len(columns):
        raise spec.DataError(f"No gene has a velocity in {velocity_slot}. Estimate them again.")
    return (
        Columns(position_slot, positions, columns, adata.obs_names),
        Columns(velocity_slot, velocities, columns, adata.obs_names),
    )


def _by_rows(matrix: Matrix) -> Matrix:
    return spec.Sparse(matrix) if scipy.sparse.issparse(matrix) else np.asarray(matrix)


def _fitted(velocities: Matrix, columns: Array) -> Array:
    """Drop the columns that are NaN in every cell, which is how scVelo marks a failed fit."""

    def is_nan(block: Matrix) -> Array:
        return np.isnan(block if isinstance(block, np.ndarray) else block.toarray())

    suspects = columns[is_nan(velocities[:1, columns])[0]]
    return np.setdiff1d(columns, suspects[is_nan(velocities[:, suspects]).all(axis=0)])
