"""What a section of the report is made of."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import attrs
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure


@attrs.frozen
class Finding:
    """A sentence that opens its section, and is repeated in the summary."""

    text: str


@attrs.frozen
class Caution:
    """A reason for doubt, and what to do about it. Cautions are listed under the summary."""

    text: str


@attrs.frozen
class Text:
    text: str


@attrs.frozen
class Plot:
    title: str
    caption: str
    draw: Callable[[], Axes | Figure]


@attrs.frozen(eq=False)
class Table:
    """A long table can be searched and sorted, and loses its last rows if the page gets too big."""

    title: str
    caption: str
    rows: pd.DataFrame

    meanings: Mapping[str, str] = attrs.field(factory=dict, kw_only=True)
    """What each column means."""

    filters: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The columns that get a menu of their values. A table that has any is always searchable."""


Block: TypeAlias = Finding | Caution | Text | Plot | Table


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Join names as prose does: `a, b and c`, with semicolons if a name has a comma."""
    words = [str(name) for name in names]
    if len(words) > limit:
        words[limit:] = [f"{len(words) - limit} more"]
    comma = "; " if any(", " in word for word in words) else ", "
    return " and ".join(filter(None, [comma.join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
