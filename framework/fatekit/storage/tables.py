"""CSV files in which users' names stay text."""

from pathlib import Path

import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, and its index if that has a name.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    flat = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    for position, (_, column) in enumerate(flat.items()):
        if not pd.api.types.is_numeric_dtype(column):
            flat.isetitem(position, column.map(_as_text).array)
    flat.rename(columns=_as_text).to_csv(path, index=False, float_format="%.8g")
