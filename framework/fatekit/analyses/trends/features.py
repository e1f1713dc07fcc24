"""Read the genes and the columns whose trends are wanted."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.expression import depth_factors, expression_scale
from fatekit_spec import Array, Matrix, keys


class Features(NamedTuple):
    """Genes or columns that are known in the same cells. Matrices are cells x features."""

    names: pd.Index
    cells: Array

    drawn: Matrix
    """The values that curves are fitted to."""

    measured: Matrix
    """The values that tests run on, which are never imputed."""

    size_factors: Array
    counts: Matrix | None = None


def genes_in(adata: AnnData, layer: str | None) -> Array:
    """Return the positions of the genes that `layer` holds: only some, if it is in obsm."""
    if layer is None or layer in adata.layers:
        return np.arange(adata.n_vars)
    flag = keys.VELOCITY_GENES if layer == keys.MOMENTS else f"{layer}_genes"
    if flag not in adata.var or adata.var[flag].sum() != adata.obsm[layer].shape[1]:
        raise spec.DataError(
            f"obsm[{layer!r}] is no layer, since var[{flag!r}] does not flag its genes. "
            "To fit its columns, name it in trends.columns."
        )
    return np.flatnonzero(adata.var[flag])


def find_genes(names: Iterable[str], known: pd.Index, where: str = "gene") -> Array:
    """Return the positions of `names`, in their order."""
    wanted = pd.Index(names).unique()
    if missing := [name for name in wanted if name not in known]:
        raise spec.DataError(spec.unknown(where, missing[0], known))
    return np.asarray(known.get_indexer_for(wanted))


def gene_features(adata: AnnData, layer: str | None, chosen: Array) -> Features:
    """Return the genes at the positions `chosen` among those of `layer`."""
    genes = genes_in(adata, layer)[chosen]
    drawn = measured = _take(adata.X, genes)
    all_counts = adata.layers.get(keys.COUNTS)
    if layer is not None:
        source = adata.layers[layer] if layer in adata.layers else adata.obsm[layer]
        drawn = _take(source, chosen)
        holds_counts = layer in adata.layers and expression_scale(_rows(source)) == "counts"
        all_counts = source if holds_counts else None
    names, everywhere = adata.var_names[genes], np.ones(adata.n_obs, bool)
    if all_counts is None:
        return Features(names, everywhere, drawn, measured, np.ones(adata.n_obs))
    counts = _take(all_counts, genes) if layer is None else drawn
    return Features(names, everywhere, drawn, measured, 1 / depth_factors(all_counts), counts)


def _rows(matrix: Matrix) -> Matrix:
    return scipy.sparse.csr_matrix(matrix) if scipy.sparse.issparse(matrix) else np.asarray(matrix)


def _take(matrix: Matrix, columns: Array) -> Matrix:
    """Return some columns, as CSR or dense. All of them in order cost no copy."""
    if np.array_equal(columns, np.arange(matrix.shape[1])):
        return _rows(matrix)
    rows = _rows(matrix)
    return rows[:, columns] if scipy.sparse.issparse(rows) else rows.take(columns, axis=1)


def read_columns(adata: AnnData, names: Iterable[str]) -> dict[str, Array]:
    """Return obs columns, all columns of an obsm entry, or the one called `entry:column`."""
    columns: dict[str, pd.Series] = {}
    for name in names:
        entry = name if name in adata.obsm else name.partition(":")[0]
        if name in adata.obs:
            columns[name] = adata.obs[name]
        elif entry in adata.obsm:
            matrix = adata.obsm[entry]
            table = pd.DataFrame(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)
            table = table.add_prefix(f"{entry}:")
            if name != entry and name not in table:
                raise spec.DataError(spec.unknown("obsm column", name, table.columns))
            columns |= {label: table[label] for label in table.columns if name in (entry, label)}
        else:
            choices = [*adata.obs.columns, *adata.obsm]
            raise spec.DataError(spec.unknown("obs column or obsm entry", name, choices))
    for name, column in columns.items():
        if not pd.api.types.is_numeric_dtype(column):
            raise spec.DataError(f"The column {name!r} holds no numbers, so it has no trend.")
    return {name: column.to_numpy(float, na_value=np.nan) for name, column in columns.items()}


def column_features(columns: dict[str, Array]) -> list[Features]:
    """Group the columns by the cells in which they are missing."""
    groups: dict[bytes, list[str]] = {}
    for name, values in columns.items():
        groups.setdefault(np.isnan(values).tobytes(), []).append(name)
    features = []
    for names in groups.values():
        values = np.column_stack([columns[name] for name in names])
        known = ~np.isnan(values[:, 0])
        features.append(Features(pd.Index(names), known, values, values, np.ones(len(values))))
    return features
