"""Small tables from users: annotations of cells, orthologs, lists of genes."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import fatekit_spec as spec

from .files import PathLike, existing, open_text, reading, require_format
from .numbers import MISSING, are_numbers, parse_numbers
from .rows import Layout, tidy

IDENTIFIER = re.compile(r"0\d+|\d{16,}")
"""Digits that would change if they were read as a number."""


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a CSV or TSV file, gzipped or not, as Excel, R or Windows saved it.

    The header names the columns, and no column becomes the index: R's row names are a first
    column called "". Columns of numbers are numeric, the rest is stripped text, and blanks and
    NA are missing. A file that cannot be read, or could be read in two ways, is a `DataError`.
    """
    table = read_text_table(path)
    return table.with_numbers(table.texts)


@attrs.frozen(eq=False)
class TextTable:
    """A table whose numbers are still text."""

    path: Path
    separator: str
    texts: pd.DataFrame

    def with_numbers(self, part: pd.DataFrame) -> pd.DataFrame:
        """Return a part of `texts`, with the columns that hold only numbers converted."""
        distinct = {name: list(part[name].dropna().unique()) for name in part.columns}
        numeric = {name: texts for name, texts in distinct.items() if _are_numbers(texts)}
        # "0,5" in one column settles what "1,234" means in another.
        everything = [text for texts in numeric.values() for text in texts]
        groups = [everything] if _are_numbers(everything) else list(numeric.values())
        values: dict[str, float] = {}
        with reading(self.path, "a text table"):
            for texts in groups:
                values.update(zip(texts, parse_numbers(texts, self.separator), strict=True))
        typed = part.copy()
        for name in numeric:
            column = part[name].map(values).astype(float)
            is_whole = ((column.abs() < 2**53) & (column == column.round())).all()
            typed[name] = column.astype(int) if is_whole else column
        return typed


def _are_numbers(texts: list[str]) -> bool:
    has_identifiers = any(map(IDENTIFIER.fullmatch, texts))
    return are_numbers(texts) and not has_identifiers and not _are_subclusters(texts)


def _are_subclusters(texts: list[str]) -> bool:
    """Whether 1.10 follows 1.1 to 1.9. As a number, it would be merged with 1.1."""
    present = set(texts)
    wholes = (text.removesuffix(".10") for text in texts if text.endswith(".10"))
    return any(all(f"{whole}.{part}" in present for part in range(1, 10)) for whole in wholes)


def read_text_table(name: PathLike) -> TextTable:
    path = existing(name)
    with reading(path, "a text table"):
        require_format(path)
        with open_text(path) as lines:
            layout, body = Layout.find(lines)
            rows = [[tidy(cell) for cell in row.cells] for row in layout.rows(body)]
        if not rows:
            raise spec.DataError("It has a header and no rows.")
        texts = pd.DataFrame(rows, columns=layout.names)
        texts = texts.mask(texts.isin(MISSING), np.nan)
        texts = texts.loc[:, (texts.columns != "") | texts.notna().any().to_numpy()]
        if len(repeated := texts.columns[texts.columns.duplicated()]):
            raise spec.DataError(f"Two columns are called {repeated[0]!r}. Rename one.")
        return TextTable(path, layout.separator, texts)
