"""Expression in a CSV or TSV file, with genes in rows or in columns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec

from .files import logger, open_text
from .matrices import BLOCK, annotated, stack_sparse
from .names import BARCODE
from .numbers import COMMA, POINT, are_numbers, parse_numbers
from .rows import Layout, Row, tidy

Orientation: TypeAlias = Literal["rows", "columns"]

CELL = re.compile(rf"{BARCODE}|^cell|^barcode|^[SE]RR\d{{6}}|^GSM\d{{5}}", re.IGNORECASE)
GENE = re.compile(r"^gene|^feature|^symbol|^ENS[A-Z]*G\d{6}|^FBgn\d|^WBGene\d", re.IGNORECASE)
COMMON_GENE = re.compile(r"actb|gapdh|malat1|rp[ls]\d+a?|(slc|tmem|sox|gata)\d\w*", re.IGNORECASE)
"""Symbols that nearly every list of genes has a few of, and no list of cells."""

EXCEL_DATE = re.compile(r"\d{1,2}[-. ]+(Mar|Sep|Oct|Dec)", re.IGNORECASE)

TALLIES = frozenset({"__no_feature", "N_noFeature"})
"""Among the rows in which HTSeq and STAR count the reads that belong to no gene."""


def read_expression(path: Path, genes: Orientation | None) -> AnnData:
    """Read a header of names, and rows that each hold a name and then numbers."""
    row_names: list[str] = []
    with open_text(path) as lines:
        layout, body = Layout.find(lines)
        corner, *column_names = layout.names
        if not column_names:
            raise spec.DataError("It has one column; expression needs a table of cells and genes.")
        matrix = stack_sparse(_blocks(layout, body, row_names))
    if corner and are_numbers(layout.names):
        raise spec.DataError("It starts with a row of numbers. Add the names of cells and genes.")
    _check_names(row_names, column_names)
    obs, var = pd.DataFrame(index=row_names), pd.DataFrame(index=column_names)
    if (genes or _orientation(corner, row_names, column_names)) == "rows":
        return annotated(matrix.T.tocsr(), var, obs)
    return annotated(matrix, obs, var)


def _blocks(layout: Layout, body: Iterator[str], names: list[str]) -> Iterator[spec.Array]:
    """Yield the numbers a block of rows at a time, and add the rows' names to `names`."""
    height = BLOCK // len(layout.header.cells) + 1
    for skipped in count(step=height):
        if not (lines := list(islice(body, height))):
            break
        if (plain := _plain_rows(lines, layout)) is not None:
            names += map(tidy, plain["name"])
            yield plain["numbers"]
        elif rows := list(layout.rows(lines, skipped)):
            names += [tidy(row.cells[0]) for row in rows]
            yield _numbers(rows, layout)
    if not names:
        raise spec.DataError("It has a header and no rows.")


def _plain_rows(lines: list[str], layout: Layout) -> spec.Array | None:
    """Parse at NumPy's speed if every line is a name and finite numbers with decimal points."""
    width = layout.columns.stop
    # Beside semicolons, a point may separate thousands.
    if layout.separator != ";" and layout.columns.start == 0:
        record = np.dtype([("name", object), ("numbers", np.float32, (width - 1,))])
        with suppress(ValueError):
            rows = np.loadtxt(
                lines, record, comments=None, delimiter=layout.separator, quotechar='"', ndmin=1
            )
            if len(rows) and np.isfinite(rows["numbers"]).all():
                return rows
    return None


def _numbers(rows: list[Row], layout: Layout) -> spec.Array:
    """Parse numbers in any notation, or name the first cell that holds none."""
    cells = np.array([row.cells[1:] for row in rows], dtype=object)
    codes, distinct = pd.factorize(cells.ravel())
    texts = [tidy(text) for text in distinct]
    if are_numbers(texts):
        numbers = parse_numbers(texts, layout.separator)
        is_bad = ~np.isfinite(numbers)
        if not is_bad.any():
            return numbers[codes].reshape(cells.shape)
    else:
        notation = max(POINT, COMMA, key=lambda notation: sum(map(notation.fits, texts)))
        is_bad = np.array([not notation.fits(text) for text in texts])
    row, column = divmod(int(is_bad[codes].argmax()), cells.shape[1])
    raise spec.DataError(
        f"Line {rows[row].line}, column {layout.names[column + 1]!r}, has {cells[row, column]!r} "
        "where a number belongs. Write 0 for no expression, keep one column of names, as the "
        "first, and put annotations in a table of their own."
    )


def _check_names(row_names: list[str], column_names: list[str]) -> None:
    """Refuse a table whose first row or column would be mistaken for names, or sums for data."""
    for axis, names in (("first column", row_names), ("header", column_names)):
        if "" in names:
            raise spec.DataError(f"Name number {names.index('') + 1} in its {axis} is blank.")
        if names[-1].lower() in ("total", "sum", "grand total"):
            raise spec.DataError(f"Its {axis} ends with {names[-1]!r}. Remove the sums.")
        if tallies := TALLIES.intersection(names):
            raise spec.DataError(
                f"Its {axis} has {min(tallies)!r}. Remove the counts of reads that are in no gene."
            )
        if are_numbers(names) and (len(set(names)) < len(names) or not "".join(names).isdigit()):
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
