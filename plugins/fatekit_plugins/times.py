"""Read a column of times, for the kernels and pseudotimes that take one."""

import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec

ONE_NUMBER = r"^[^\d-]*?(?:(?<=[A-Za-z])-)?(-?\d+(?:\.\d+)?)\D*$"
"""Matches labels such as 'E12.5', 'day-3' and '24h'."""


def read_times(adata: AnnData, key: str) -> spec.Array:
    """Return `obs[key]` as floats, NaN where it is missing or infinite."""
    column = adata.obs[key]
    if pd.api.types.is_numeric_dtype(column):
        times = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        labels = column.astype("category").cat.remove_unused_categories()
        times = np.append(_times_of(labels.dtype, key), np.nan)[labels.cat.codes]
    if not np.isfinite(times).any():
        raise spec.DataError(f"obs/{key} holds no time for any cell.")
    return np.where(np.isfinite(times), times, np.nan)


def _times_of(labels: pd.CategoricalDtype, key: str) -> spec.Array:
    """Labels stand for the number in them, or else for their rank in an ordered categorical."""
    names = labels.categories.astype(str).to_series()
    numbers = pd.to_numeric(names, errors="coerce")
    # Labels must differ in their numbers alone: '12h' and '2d' do not compare.
    if numbers.isna().any() and names.str.replace(r"[\d.]", "", regex=True).nunique() == 1:
        numbers = pd.to_numeric(names.str.extract(ONE_NUMBER)[0])
    if numbers.notna().all():
        return numbers.to_numpy(dtype=float)
    if labels.ordered:
        return np.arange(len(names), dtype=float)
    raise spec.DataError(
        f"The order of {spec.sample_of(names)} in obs/{key} is not known. "
        "Use numbers, or an ordered categorical."
    )
