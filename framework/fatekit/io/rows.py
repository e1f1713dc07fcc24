"""Finding the table in a text file: its separator, its header and its rows."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import fatekit_spec as spec

SEPARATORS = "\t;,|"
"""In order of preference: a comma beside one of the others is likely to be a decimal mark."""

HEAD = 40
"""The number of lines that the layout is judged on."""


class Row(NamedTuple):
    line: int
    cells: list[str]


class Rows:
    """The header of a table, and the rows below it, all of one width. It can be read once.

    Titles and comments above the header, empty rows, repeats of the header and empty columns at
    either side are left out. Where R left out the corner cell, the header starts with "".
    """

    def __init__(self, lines: Iterator[str]) -> None:
        head = list(islice(lines, HEAD))
        self.separator = _separator(head)
        rows = _split(chain(head, lines), self.separator)
        sample = list(islice(rows, HEAD))
        if not sample:
            raise spec.DataError("It holds no table.")
        top = _header_position(sample)
        header, body = sample[top].cells, sample[top + 1 :]
        if body and len(header) == _usual(len(row.cells) for row in body) - 1 == _reach(body) - 1:
            header = ["", *header]
        table = [Row(sample[top].line, header), *body]
        self._columns = slice(min(_filled(row)[0] for row in table), _reach(table[:1]))
        self._header = header
        self._rows = chain(body, rows)
        self.header = [name.strip() for name in header[self._columns]]

    def __iter__(self) -> Iterator[Row]:
        start, stop = self._columns.start, self._columns.stop
        for line, cells in self._rows:
            if cells == self._header:
                continue
            if len(cells) < stop and cells[0].startswith("#"):
                continue
            if len(cells) < stop:
                raise spec.DataError(
                    f"Line {line} ({spec.sample_of(cells, 3)}) ends after {len(cells)} of the "
                    f"header's {stop} columns. Is the file cut short, or is the line a note?"
                )
            if stray := [cell for cell in cells[:start] + cells[stop:] if cell.strip()]:
                raise spec.DataError(
                    f"Line {line} has {spec.sample_of(stray, 3)} in a column with no header. "
                    f"Name the column, or put quotes around text that holds {self.separator!r}."
                )
            yield Row(line, cells[self._columns])


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return (Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))


def _usual(widths: Iterable[int]) -> int:
    """Return the commonest width; of equally common ones, the greatest."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if cell.strip()]


def _reach(rows: list[Row]) -> int:
    """Return the number of columns up to the last that holds anything."""
    return max(_filled(row)[-1] for row in rows) + 1


def _separator(head: list[str]) -> str:
    """Return the character that splits most lines into the same number of cells."""
    # Splitting a line at the wrong character would give one cell that is too long for `csv`.
    unquoted = ["".join(line.split('"')[::2]) for line in head if line.strip()]

    def agreement(separator: str) -> int:
        counts = [line.count(separator) for line in unquoted]
        usual = _usual(counts)
        return counts.count(usual) if usual else 0

    # Names have spaces in them, so R's default separator is the last resort.
    best = max(SEPARATORS, key=agreement)
    return " " if not agreement(best) and agreement(" ") else best


def _header_position(rows: list[Row]) -> int:
    """Return the position of the first row that names the columns, and is not a title."""
    first = min(_filled(row)[0] for row in rows[len(rows) // 2 :])
    last = _usual(_filled(row)[-1] for row in rows)
    for position, row in enumerate(rows[:-1]):
        filled, below = _filled(row), rows[position + 1 :]
        if filled[-1] >= last and 2 * len(filled) >= last - first + 1:
            if not row.cells[0].startswith("# "):
                return position
        elif len(row.cells) == last and _lacks_corner(row, below):
            return position
    return 0


def _lacks_corner(row: Row, below: list[Row]) -> bool:
    """Whether a row that is one cell short is a header from R, rather than a title."""
    is_prose = row.cells[0].startswith("#") or all(" " in cell for cell in row.cells)
    is_adjacent = below[0].line == row.line + 1 and len(below[0].cells) > len(row.cells)
    return is_adjacent and not is_prose
