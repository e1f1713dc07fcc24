"""Adding a second file to the data: more layers, or annotations of its cells."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec

from .names import match_cells, match_names

logger = logging.getLogger("fatekit")


def merged(adata: AnnData, other: AnnData, source: Path) -> AnnData:
    """Return the cells that both have, with the layers, obs and obsm that only `other` has."""
    cells = match_cells(adata.obs_names, other.obs_names)
    _require_overlap(cells, adata.obs_names, other.obs_names, source)
    if (absent := cells < 0).any():
        logger.warning(
            f"Left out {absent.sum():,} of {adata.n_obs:,} cells that are not in {source}: "
            f"{spec.sample_of(adata.obs_names[absent], 3)}."
        )
        adata, cells = adata[~absent].copy(), cells[~absent]

    if layers := [key for key in other.layers if key not in adata.layers]:
        selection = _gene_selection(adata, other, source)
        for key in layers:
            adata.layers[key] = other.layers[key][cells] @ selection
    for key in other.obs.columns.difference(adata.obs.columns, sort=False):
        adata.obs[key] = other.obs[key].array[cells]
        if f"{key}_colors" in other.uns:
            adata.uns[f"{key}_colors"] = other.uns[f"{key}_colors"]
    for key in other.obsm.keys() - adata.obsm.keys():
        value = other.obsm[key]
        is_table = isinstance(value, pd.DataFrame)
        adata.obsm[key] = value.iloc[cells].set_axis(adata.obs_names) if is_table else value[cells]
    return adata


def _gene_selection(adata: AnnData, other: AnnData, source: Path) -> spec.Sparse:
    """Return the 0/1 matrix that turns the other's genes into ours; those it lacks get zeros."""

    def spellings(data: AnnData) -> list[pd.Index]:
        ids = [pd.Index(data.var["gene_ids"])] if "gene_ids" in data.var else []
        return [*ids, data.var_names]

    matches = (match_names(a, b) for a in spellings(adata) for b in spellings(other))
    genes = max(matches, key=lambda found: int((found >= 0).sum()))
    _require_overlap(genes, adata.var_names, other.var_names, source, "genes")
    found = np.flatnonzero(genes >= 0)
    if len(found) < adata.n_vars:
        logger.warning(
            f"{adata.n_vars - len(found):,} of {adata.n_vars:,} genes are not in {source}, and "
            f"are zero in its layers: {spec.sample_of(adata.var_names[genes < 0], 3)}."
        )
    ones = np.ones(len(found), np.float32)
    return scipy.sparse.csr_matrix((ones, (genes[found], found)), (other.n_vars, adata.n_vars))


def annotate(adata: AnnData, table: pd.DataFrame, source: Path) -> None:
    """Put the table's columns in obs, joined on whichever column names the most cells."""
    table = table.drop_duplicates()
    # Numbers name cells only in the first column: a column of counts would match by chance.
    keys = [k for i, k in enumerate(table) if i == 0 or table[k].dtype.kind not in "if"]
    found = {key: pd.Index(table[key].dropna().unique()) for key in keys}
    matches = {key: match_cells(adata.obs_names, names) for key, names in found.items()}
    key = max(matches, key=lambda key: int((matches[key] >= 0).sum()))
    rows, table = matches[key], table.dropna(subset=[key])
    _require_overlap(rows, adata.obs_names, found[key], source)
    if key in adata.obs_names:
        raise spec.DataError(f"{source} starts with the cell {key!r}. Add a header above it.")
    if table[key].duplicated().any():
        repeated = spec.sample_of(table[key][table[key].duplicated()].unique(), 3)
        raise spec.DataError(f"{source} has rows that disagree on {repeated}. Keep one of each.")
    if (absent := rows < 0).any():
        logger.warning(
            f"{absent.sum():,} of {adata.n_obs:,} cells are not in {source}, and have no "
            f"annotation: {spec.sample_of(adata.obs_names[absent], 3)}."
        )
    for name in table.columns.drop([key, ""], errors="ignore"):
        values = table[name].reset_index(drop=True).reindex(rows)
        if values.dtype.kind not in "if":
            values = values.astype("category")
            _warn_of_spellings(values.cat.categories, name, source)
        adata.obs[name] = values.set_axis(adata.obs_names)
        adata.uns.pop(f"{name}_colors", None)  # They belong to the labels that were replaced.


def _warn_of_spellings(labels: pd.Index, column: str, source: Path) -> None:
    # Not merged, since the genotypes Aa and aa do differ.
    if len(alike := labels[labels.str.lower().duplicated(keep=False)]):
        logger.warning(
            f"Column {column!r} of {source} has labels that differ only in letter case, and "
            f"count as different: {spec.sample_of(sorted(alike, key=str.lower), 4)}."
        )


def _require_overlap(
    positions: spec.Array, ours: pd.Index, theirs: pd.Index, source: Path, what: str = "cells"
) -> None:
    """Either file may hold a subset of the other, but a few matches are chance."""
    count = (positions >= 0).sum()
    if not count or 2 * count < min(len(ours), len(theirs)):
        raise spec.DataError(
            f"Only {count:,} {what} of the data could be found in {source}. The data has "
            f"{spec.sample_of(ours, 3)}; that file has {spec.sample_of(theirs, 3)}. "
            "Are they from the same experiment, and named alike?"
        )
