"""Expression in a CSV or TSV file, with genes in rows or in columns."""

import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec

from .files import open_text
from .matrices import BLOCK, annotated, stack_sparse
from .names import BARCODE
from .numbers import COMMA, MISSING, POINT, parse_numbers
from .rows import Row, Rows

logger = logging.getLogger("fatekit")

Orientation: TypeAlias = Literal["rows", "columns"]

CELL = re.compile(rf"{BARCODE}|^cell|^barcode|^[SE]RR\d{{6}}|^GSM\d{{5}}", re.IGNORECASE)
GENE = re.compile(r"^gene|^feature|^symbol|^ENS[A-Z]*G\d{6}|^FBgn\d|^WBGene\d", re.IGNORECASE)
COMMON_GENE = re.compile(r"actb|gapdh|malat1|rp[ls]\d+a?|(slc|tmem|sox|gata)\d\w*", re.IGNORECASE)
"""Symbols that nearly every list of genes has a few of, and no list of cells."""

EXCEL_DATE = re.compile(r"\d{1,2}[-. ]+(Mar|Sep|Oct|Dec)", re.IGNORECASE)


def read_expression(path: Path, genes: Orientation | None) -> AnnData:
    """Read a header of names, and rows that each hold a name and then numbers."""
    row_names: list[str] = []
    with open_text(path) as lines:
        rows = Rows(lines)
        corner, *column_names = rows.header
        if not column_names:
            raise spec.DataError("It has one column; expression needs a table of cells and genes.")
        matrix = stack_sparse(_blocks(rows, row_names))
    _check_names(row_names, column_names)
    obs, var = pd.DataFrame(index=row_names), pd.DataFrame(index=column_names)
    if (genes or _orientation(corner, row_names, column_names)) == "rows":
        return annotated(matrix.T.tocsr(), var, obs)
    return annotated(matrix, obs, var)


def _blocks(rows: Rows, names: list[str]) -> Iterator[spec.Array]:
    """Yield the numbers a block of rows at a time, and add the rows' names to `names`."""
    remaining = iter(rows)
    while block := list(islice(remaining, BLOCK // len(rows.header) + 1)):
        names += [row.cells[0].strip() for row in block]
        yield _numbers(block, rows)
    if not names:
        raise spec.DataError("It has a header and no rows.")


def _numbers(block: list[Row], rows: Rows) -> spec.Array:
    cells = np.array([row.cells[1:] for row in block], dtype=object)
    codes, distinct = pd.factorize(cells.ravel())
    texts = [text.strip() for text in distinct]
    numbers = parse_numbers(texts, rows.separator)
    if numbers is not None and np.isfinite(numbers).all():
        return numbers[codes].reshape(cells.shape)

    notation = max(POINT, COMMA, key=lambda notation: sum(map(notation.fits, texts)))
    is_bad = np.array([text in MISSING or not notation.fits(text) for text in texts])
    if numbers is not None:
        is_bad = ~np.isfinite(numbers)
    row, column = divmod(int(is_bad[codes].argmax()), cells.shape[1])
    raise spec.DataError(
        f"Line {block[row].line}, column {rows.header[column + 1]!r}, has {cells[row, column]!r} "
        "where a number belongs. Write 0 for no expression, and keep annotations in a table of "
        "their own."
    )


def _check_names(row_names: list[str], column_names: list[str]) -> None:
    """Refuse a table whose first row or column would be mistaken for names, or sums for data."""
    for axis, names in (("first column", row_names), ("header", column_names)):
        if "" in names:
            raise spec.DataError(f"Name number {names.index('') + 1} in its {axis} is blank.")
        if names[-1].lower() in ("total", "sum", "grand total"):
            raise spec.DataError(f"Its {axis} ends with {names[-1]!r}. Remove the sums.")
        are_numbers = all(POINT.fits(name) or COMMA.fits(name) for name in names)
        if are_numbers and (len(set(names)) < len(names) or not "".join(names).isdigit()):
            raise spec.DataError(
                f"Its {axis} holds values ({spec.sample_of(names, 3)}), where the names of the "
                "cells or genes belong."
            )
        if dates := list(filter(EXCEL_DATE.fullmatch, names)):
            logger.warning(f"Excel seems to have made dates of genes: {spec.sample_of(dates)}.")


def _orientation(corner: str, row_names: list[str], column_names: list[str]) -> Orientation:
    """Tell from the names where the genes are. The shape is no guide: either may be longer."""
    down, across = _kinds(row_names) | _kinds([corner]), _kinds(column_names)
    in_rows, in_columns = "gene" in down or "cell" in across, "cell" in down or "gene" in across
    if in_rows == in_columns:
        raise spec.DataError(
            f"Are the genes its rows ({spec.sample_of(row_names, 3)}) or its columns "
            f"({spec.sample_of(column_names, 3)})? Set genes to 'rows' or 'columns'."
        )
    return "rows" if in_rows else "columns"


def _kinds(names: list[str]) -> set[str]:
    def most(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(pattern.search(name) is not None for name in names) > len(names)

    are_genes = most(GENE) or any(map(COMMON_GENE.fullmatch, names))
    return {kind for kind, seen in (("gene", are_genes), ("cell", most(CELL))) if seen}
