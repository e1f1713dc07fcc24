"""Numbers as spreadsheets write them: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234,5."""

import re
from collections.abc import Sequence

import numpy as np

import fatekit_spec as spec

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "<NA>", "NULL"})

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'’"


class Notation:
    """A decimal mark, and the marks that may separate thousands beside it."""

    def __init__(self, decimal: str, thousands: str) -> None:
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
        number = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
        self._pattern = re.compile(rf"[+−-]?(?:{number}|inf)|nan", re.IGNORECASE)
        self._to_plain = str.maketrans(f"{decimal}−", ".-", thousands + _SPACES)

    def fits(self, text: str) -> bool:
        return text in MISSING or self._pattern.fullmatch(text) is not None

    def parse(self, texts: Sequence[str]) -> spec.Array | None:
        if not all(map(self.fits, texts)):
            return None
        return np.array(
            [np.nan if t in MISSING else t.translate(self._to_plain) for t in texts], float
        )


POINT, COMMA = Notation(".", ","), Notation(",", ".")


def parse_numbers(texts: Sequence[str], separator: str) -> spec.Array | None:
    """Return the numbers that stripped texts spell in one notation, or None if there is none.

    Missing values become NaN. `separator` is that of the table, which hints at its locale.
    """
    with_point, with_comma = POINT.parse(texts), COMMA.parse(texts)
    if with_point is None or with_comma is None:
        return with_comma if with_point is None else with_point
    # Both fit, so they differ where three digits follow a lone mark.
    for text, first, second in zip(texts, with_point, with_comma, strict=True):
        if "," in text or ("." in text and separator == ";"):
            raise spec.DataError(
                f"{text!r} could mean {first:g} or {second:g}. Save the table with commas between "
                "the cells, decimal points, and no thousands separators."
            )
    return with_point
