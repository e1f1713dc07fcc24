"""Numbers as spreadsheets write them: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234,5."""

import re
from collections.abc import Sequence

import numpy as np

import fatekit_spec as spec

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "<NA>", "NULL", "#DIV/0!", "#VALUE!"})

_GROUPING = " '’"
"""Marks that separate thousands in any notation."""


class Notation:
    """A decimal mark, and the marks that may separate thousands beside it."""

    def __init__(self, decimal: str, thousands: str) -> None:
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_GROUPING}]\d{{3}})+)"
        number = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
        self._pattern = re.compile(rf"[+−-]?(?:{number}|inf)|nan", re.IGNORECASE | re.ASCII)
        self._to_plain = str.maketrans(f"{decimal}−", ".-", thousands + _GROUPING)

    def fits(self, text: str) -> bool:
        return text in MISSING or self._pattern.fullmatch(text) is not None

    def parse(self, text: str) -> float:
        return np.nan if text in MISSING else float(text.translate(self._to_plain))


POINT, COMMA = Notation(".", ","), Notation(",", ".")


def is_number(text: str) -> bool:
    return POINT.fits(text) or COMMA.fits(text)


def are_numbers(texts: Sequence[str]) -> bool:
    """Whether all are numbers in one notation, or missing."""
    return all(map(POINT.fits, texts)) or all(map(COMMA.fits, texts))


def parse_numbers(texts: Sequence[str], separator: str) -> spec.Array:
    """Return the values of texts that `are_numbers`; NaN for the missing.

    `separator` is that of the table: a point is a decimal point, except beside semicolons.
    """
    fitting = [notation for notation in (POINT, COMMA) if all(map(notation.fits, texts))]
    if len(fitting) == 2:
        # They differ where exactly three digits follow a lone mark.
        for text in texts:
            if "," in text or ("." in text and separator == ";"):
                raise spec.DataError(
                    f"{text!r} could mean {POINT.parse(text):g} or {COMMA.parse(text):g}. Save "
                    "the table with commas between cells, decimal points and no thousands marks."
                )
    return np.array([fitting[0].parse(text) for text in texts])
