"""Figures, and the furniture that the plots share. Nothing here touches `rcParams`."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fatekit_spec import Array

INK, MUTED, FAINT = "#222222", "#777777", "#dddddd"
SMALL, NORMAL = 8, 9.5
"""Font sizes, in points."""

LEGEND_ROWS = 22
_LEGEND_LETTERS = 64
_MOST_ANNOTATED_COLUMNS = 24

_is_offscreen = ContextVar("is_offscreen", default=False)


@contextmanager
def offscreen() -> Iterator[None]:
    """Make new figures without pyplot: they need no display, and never have to be closed."""
    token = _is_offscreen.set(True)
    try:
        yield
    finally:
        _is_offscreen.reset(token)


def new_figure(width: float, height: float) -> Figure:
    if _is_offscreen.get():
        return Figure((width, height), layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def axes_for(ax: Axes | None, width: float = 5.5, height: float = 4.4) -> Axes:
    """Return the caller's axes, or those of a new figure of this many inches."""
    return _tidy(ax or new_figure(width, height).add_subplot())


def panels(
    count: int, width: float, height: float, columns: int = 4, margin: float = 0
) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels of this size, and `margin` inches for a legend."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = new_figure(columns * width + margin, rows * height + 0.3)
    return figure, [_tidy(figure.add_subplot(rows, columns, at + 1)) for at in range(count)]


def _tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL, length=2.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(NORMAL)
    return ax


def few_ticks(ax: Axes) -> None:
    ax.locator_params(nbins=3)


def plain(name: object, width: int = 44, lines: int = 1) -> str:
    """Fit a user's name into some lines, and keep matplotlib from reading it as mathematics.

    A name that is too long loses its middle, since names often differ only in how they end.
    """
    text, room = str(name), width * lines
    if len(text) > room:
        text = f"{text[: room - room // 3 - 1]}…{text[-(room // 3) :]}"
    return "\n".join(textwrap.wrap(text, width)).replace("$", r"\$")


def labels_for(names: Iterable[object], width: int = 44, lines: int = 1) -> list[str]:
    """Fit each name as `plain` does, unless that makes two alike: then all stay whole."""
    texts = [str(name) for name in names]
    labels = [plain(text, width, lines) for text in texts]
    if len(set(labels)) == len(set(texts)):
        return labels
    longest = max(map(len, texts))
    return [plain(text, longest if lines == 1 else width, longest) for text in texts]


def inches_for(names: Iterable[object], width: int = 44) -> float:
    """Estimate the width of the longest name, in small print."""
    return 0.062 * max(map(len, labels_for(names, width)), default=0)


def legend_width(names: Iterable[object]) -> float:
    names = list(names)
    return (0.45 + inches_for(names, _LEGEND_LETTERS)) * math.ceil(len(names) / LEGEND_ROWS)


def title(ax: Axes, text: object, width: int = 26, **style: Any) -> None:
    ax.set_title(plain(text, width, 3), fontsize=NORMAL, y=1, **style)


def legend(beside: Axes | FigureBase, colors: Mapping[str, str]) -> None:
    """List names at the right, each with a dot of its colour."""
    handles = [Line2D([], [], color=color, marker="o", linestyle="") for color in colors.values()]
    place: dict[str, Any] = {"loc": "outside right center"}
    if isinstance(beside, Axes):
        place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    beside.legend(
        handles,
        # Without the space, a label that starts with _ would be dropped.
        [f" {label}" for label in labels_for(colors, _LEGEND_LETTERS)],
        ncols=max(1, math.ceil(len(handles) / LEGEND_ROWS)),
        fontsize=SMALL,
        frameon=False,
        handletextpad=0.1,
        columnspacing=0.6,
        **place,
    )


def colorbar(image: ScalarMappable, ax: Axes, label: str) -> None:
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10])
    bar = ax.figure.colorbar(image, ax.inset_axes((1.02, 0.25, 0.03, 0.5)), ticks=ticks)
    bar.set_label(label, fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL, length=2)
    bar.outline.set_visible(False)


def name_rows(ax: Axes, names: Sequence[object] | pd.Index, **style: Any) -> None:
    """Write the names down the y axis, the first at the top."""
    ax.set_yticks(range(len(names)), labels_for(names), **style)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def name_columns(ax: Axes, names: Sequence[object] | pd.Index) -> None:
    labels = labels_for(names)
    ax.set_xticks(range(len(names)), labels, rotation=40, ha="right", rotation_mode="anchor")


def heatmap(table: pd.DataFrame, ax: Axes | None, label: str, top: float = 1) -> Axes:
    """Draw a labelled table of values from 0 to `top`, and write in those that are not tiny."""
    rows, columns = table.shape
    side = float(np.clip(3.2 / max(rows, columns), 0.3, 0.6))
    ax = axes_for(
        ax,
        side * max(columns, 3) + inches_for(table.index) + 1.3,
        side * max(rows, 3) + 0.7 * inches_for(table.columns) + 0.6,
    )
    values: Array = table.to_numpy(float)
    colorbar(ax.imshow(values, cmap="Blues", vmin=0, vmax=top, aspect="auto"), ax, label)
    if columns <= _MOST_ANNOTATED_COLUMNS:
        for row, column in np.argwhere(np.abs(values) >= 0.005 * top):
            value = values[row, column]
            color = "white" if value > 0.6 * top else INK
            style: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
            ax.text(column, row, f"{value:.2f}", color=color, fontsize=SMALL - 1, **style)
    name_rows(ax, table.index)
    name_columns(ax, table.columns)
    ax.spines[:].set_visible(False)
    return ax
