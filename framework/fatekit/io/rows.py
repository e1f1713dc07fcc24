"""Finding the table in a text file: its separator, its header and its rows."""

import csv
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple, Self

import attrs

import fatekit_spec as spec

SEPARATORS = "\t;,|"
"""In order of preference: a comma beside one of the others is likely to be a decimal mark."""

HEAD = 60
"""The number of lines that the layout is judged on."""


class Row(NamedTuple):
    line: int
    cells: list[str]


def tidy(text: str) -> str:
    """Return text that is equal whenever it looks equal: plain single spaces, composed accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


@attrs.frozen
class Layout:
    """Where a table lies among titles, comments, empty rows and empty columns."""

    separator: str
    header: Row
    columns: slice

    @classmethod
    def find(cls, lines: Iterator[str]) -> tuple[Self, Iterator[str]]:
        """Return the layout, and the lines below the header."""
        head = list(islice(lines, HEAD))
        separator = _separator(head)
        rows = list(_split(head, separator))
        if not rows:
            raise spec.DataError("It holds no table.")
        header, *body = rows[_header_position(rows) :]
        if len(header.cells) + 1 == _usual(_filled(row)[-1] + 1 for row in body):
            header = Row(header.line, ["", *header.cells])  # R leaves out the corner cell.
        columns = slice(min(_filled(row)[0] for row in (header, *body)), _filled(header)[-1] + 1)
        return cls(separator, header, columns), chain(head[header.line :], lines)

    @property
    def names(self) -> list[str]:
        return [tidy(name) for name in self.header.cells[self.columns]]

    def rows(self, lines: Iterable[str], skipped: int = 0) -> Iterator[Row]:
        """Yield rows as wide as the header, from lines that start `skipped` lines below it."""
        start, stop = self.columns.start, self.columns.stop
        for number, cells in _split(lines, self.separator):
            line = self.header.line + skipped + number
            if cells == self.header.cells or (len(cells) < stop and cells[0].startswith("#")):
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
            yield Row(line, cells[self.columns])


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return (Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))


def _usual(numbers: Iterable[int]) -> int:
    """Return the commonest number; of equally common ones, the greatest."""
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number), default=0)


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if cell.strip()]


def _separator(head: list[str]) -> str:
    """Return the character that splits most lines into the same number of cells."""
    unquoted = ["".join(line.split('"')[::2]) for line in head if line.strip()]

    def agreement(separator: str) -> int:
        counts = [line.count(separator) for line in unquoted]
        usual = _usual(counts)
        return counts.count(usual) if usual else 0

    # Names have spaces in them, so R's default separator is the last resort.
    best = max(SEPARATORS, key=agreement)
    return " " if not agreement(best) and agreement(" ") else best


def _header_position(rows: list[Row]) -> int:
    """Return the position of the first row that spans the table, as a title does not."""
    filled = [_filled(row) for row in rows]
    first = min(columns[0] for columns in filled[len(rows) // 2 :])
    last = _usual(columns[-1] for columns in filled)
    widest = max(map(len, filled))
    for position, (row, below) in enumerate(pairwise(rows)):
        if row.cells[0].startswith("# "):
            continue
        # Only the corner may be blank. In a wide table, a few other names may be too.
        is_full = len(filled[position]) >= max(last - first, 0.9 * (widest - 1))
        if (is_full and filled[position][-1] >= last) or _lacks_corner(row, below, last + 1):
            return position
    return 0


def _lacks_corner(row: Row, below: Row, width: int) -> bool:
    """Whether a row that is one cell short is a header from R, rather than a title."""
    is_short = len(row.cells) == width - 1 < len(below.cells)
    is_prose = row.cells[0].startswith("#") or (len(row.cells) == 1 and " " in row.cells[0])
    return is_short and not is_prose and below.line == row.line + 1
