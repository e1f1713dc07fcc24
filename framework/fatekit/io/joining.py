"""Adding a second file to the data: more layers, or annotations of its cells."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec

from .files import logger
from .names import match_cells, match_names
from .numbers import is_number
from .tables import TextTable


def merged(adata: AnnData, other: AnnData, source: Path) -> AnnData:
    """Return the cells that both have, with the layers, obs and obsm that only `other` has."""
    layers = [key for key in other.layers if key not in adata.layers]
    columns = [key for key in other.obs.columns if key not in adata.obs]
    embeddings = [key for key in other.obsm if key not in adata.obsm]
    if not (layers or columns or embeddings):
        raise spec.DataError(
            f"{source} has no layer, obs column or embedding that the data lacks. Merging adds "
            "these to the same cells; it does not add cells."
        )
    cells = match_cells(adata.obs_names, other.obs_names)
    _require_overlap(cells, adata.obs_names, other.obs_names, source)
    if (absent := cells < 0).any():
        logger.warning(
            f"Left out {absent.sum():,} of {adata.n_obs:,} cells that are not in {source}: "
            f"{spec.sample_of(adata.obs_names[absent], 3)}."
        )
        adata, cells = adata[~absent].copy(), cells[~absent]

    if layers:
        selection = _gene_selection(adata, other, source)
        for key in layers:
            adata.layers[key] = other.layers[key][cells] @ selection
    for key in columns:
        adata.obs[key] = other.obs[key].array[cells]
        if f"{key}_colors" in other.uns:
            adata.uns[f"{key}_colors"] = other.uns[f"{key}_colors"]
    for key in embeddings:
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


def annotate(adata: AnnData, table: TextTable) -> None:
    """Put the table's columns in obs. They replace those of the same name, in any letter case."""
    spellings = {str(name).lower(): name for name in adata.obs.columns}
    # Numbers are parsed after the join, so that a row of units or totals cannot spoil them.
    columns = table.with_numbers(_rows_of(adata.obs_names, table))
    for name in columns.columns:
        values = columns[name]
        if values.dtype.kind not in "if":
            values = values.astype("category")
            _warn_of_typos(values, f"Column {name!r} of {table.path}")
        key = name if name in adata.obs else spellings.get(name.lower(), name)
        adata.obs[key] = values
        adata.uns.pop(f"{key}_colors", None)  # They belong to the labels that were replaced.


def _rows_of(cells: pd.Index, table: TextTable) -> pd.DataFrame:
    """Return a row for each cell, joined on whichever column names the most of them."""
    texts, source = table.texts.drop_duplicates(), table.path
    # Numbers name cells only in the first column: a column of counts would match by chance.
    candidates = {
        key: names
        for position, key in enumerate(texts.columns)
        if len(names := pd.Index(texts[key].dropna().unique()))
        and (position == 0 or not is_number(names[0]))
    }
    if len(texts.columns) < 2 or not candidates:
        raise spec.DataError(f"{source} needs a column of cell names and one of annotations.")
    matches = {key: match_cells(cells, names) for key, names in candidates.items()}
    key = max(matches, key=lambda key: int((matches[key] >= 0).sum()))
    _require_overlap(matches[key], cells, candidates[key], source)
    if (match_cells(cells, candidates[key].insert(0, key)) == 0).any():
        raise spec.DataError(f"{source} starts with the cell {key!r}. Add a header above it.")
    texts = texts.dropna(subset=[key])
    if len(repeated := texts[key][texts[key].duplicated()].unique()):
        raise spec.DataError(
            f"{source} has rows that disagree on {spec.sample_of(repeated, 3)}. Keep one of each."
        )
    if (absent := matches[key] < 0).any():
        logger.warning(
            f"{absent.sum():,} of {len(cells):,} cells are not in {source}, and have no "
            f"annotation: {spec.sample_of(cells[absent], 3)}."
        )
    annotations = texts.drop(columns=[key, ""], errors="ignore").reset_index(drop=True)
    return annotations.reindex(matches[key]).set_axis(cells)


def _warn_of_typos(values: pd.Series, column: str) -> None:
    """Neither is corrected: the genotypes Aa and aa differ, and clusters can be 1, 2 and 2b."""
    labels = values.cat.categories
    if len(alike := labels[labels.str.lower().duplicated(keep=False)]):
        logger.warning(
            f"{column} has labels that differ only in letter case, and count as different: "
            f"{spec.sample_of(sorted(alike, key=str.lower), 4)}."
        )
    words = [label for label in labels if not is_number(label)]
    if words and 2 * values.isin(words).sum() < values.count():
        logger.warning(
            f"{column} is read as labels and not as numbers, because of {spec.sample_of(words, 3)}."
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
