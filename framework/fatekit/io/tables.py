"""Small tables from users: annotations of cells, orthologs, lists of genes."""

import re

import numpy as np
import pandas as pd

import fatekit_spec as spec

from .files import PathLike, existing, extension, open_text, reading
from .numbers import MISSING, parse_numbers
from .rows import Rows

WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")

IDENTIFIER = re.compile(r"0\d+|\d{16,}")
"""Digits that would change if they were read as a number."""


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a CSV or TSV file, gzipped or not, as Excel, R or Windows saved it.

    The header names the columns, and no column becomes the index: R's row names are a first
    column called "". Columns of numbers are numeric, the rest is stripped text, and blanks and
    NA are missing. A file that cannot be read, or could be read in two ways, is a `DataError`.
    """
    file = existing(path)
    with reading(file, "a text table"):
        if extension(file) in WORKBOOKS:
            raise spec.DataError("It is a workbook. Save the sheet as 'CSV UTF-8'.")
        with open_text(file) as lines:
            rows = Rows(lines)
            cells = [row.cells for row in rows]
        if not cells:
            raise spec.DataError("It has a header and no rows.")
        columns: dict[str, pd.Series] = {}
        for position, (name, texts) in enumerate(
            zip(rows.header, zip(*cells, strict=True), strict=True)
        ):
            values = _typed(texts, rows.separator)
            if not name and values.isna().all():
                continue
            if name in columns:
                raise spec.DataError(f"Column {position + 1} repeats the name {name!r}. Rename it.")
            columns[name] = values
        return pd.DataFrame(columns)


def _typed(texts: tuple[str, ...], separator: str) -> pd.Series:
    codes, distinct = pd.factorize(np.array([text.strip() for text in texts], dtype=object))
    is_label = any(map(IDENTIFIER.fullmatch, distinct))
    numbers = None if is_label else parse_numbers(list(distinct), separator)
    if numbers is None:
        return pd.Series([np.nan if text in MISSING else text for text in distinct[codes]])
    is_whole = (np.abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
    return pd.Series(numbers[codes], dtype=int if is_whole else float)
