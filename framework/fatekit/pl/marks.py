"""Cells and names on a plane."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array

from fatekit_spec import Array

from .canvas import FAINT, INK, MUTED, SMALL, axes_for, legend, legend_width, plain

MOST_LETTERS = 200
"""Names go on the plot while they have this many letters in all, and else into a legend."""

# Where a name may go, as multiples of its own size: near its point first.
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_REACHES = (1, 2.2, 3.6)


def plane(ax: Axes | None, names: Sequence[str] | pd.Index = (), margin: float = 0) -> Axes:
    """Return axes without a frame, with room for a legend if `names` will need one."""
    ax = axes_for(ax, 5.5 + margin + room_for(names))
    ax.set_axis_off()
    return ax


def room_for(names: Sequence[str] | pd.Index) -> float:
    """Return the inches that `name_points` needs beside the plot."""
    return 0 if _fit_on_plot(names) else legend_width(names) + 0.3


def scatter(ax: Axes, points: Array, scale: float = 1, **style: Any) -> PathCollection:
    """Draw cells, the smaller the more there are. They are pixels even in a vector file."""
    size = scale * np.clip(30_000 / max(len(points), 1), 2, 24)
    return ax.scatter(points[:, 0], points[:, 1], s=size, linewidths=0, rasterized=True, **style)


def mark(ax: Axes, points: Array, size: float, colors: Any, edge: str = INK) -> None:
    """Draw a few outlined points that stand out from the cells."""
    style: dict[str, Any] = {"edgecolors": edge, "linewidths": 0.5, "zorder": 3}
    ax.scatter(points[:, 0], points[:, 1], size, colors, **style)


def paint(groups: pd.Series, colors: Mapping[str, str], cells: Array) -> Array:
    """Return the RGBA of some cells' groups; faint grey for a cell that has none."""
    table = to_rgba_array([*(colors.get(name, FAINT) for name in groups.cat.categories), FAINT])
    return np.asarray(table[groups.cat.codes.to_numpy()[cells]])


def faded(rgba: Array, strength: Array | float) -> Array:
    """Mix colours with light grey; unlike transparency, this does not darken where cells crowd."""
    share = np.reshape(strength, (-1, 1))
    return np.asarray(share * rgba + (1 - share) * to_rgba_array("#e4e4e4"))


def name_points(
    ax: Axes,
    places: pd.DataFrame,
    colors: Mapping[str, str],
    clearance: float,
    *,
    avoid: Sequence[Array] = (),
    also_listed: Mapping[str, str] | None = None,
) -> None:
    """Write each row's name, or its number in a legend, `clearance` points away from its place."""
    names, listed = list(places.index), {}
    texts = [plain(name, 22, 3) for name in names]
    if not _fit_on_plot(names):
        texts = [str(number + 1) for number in range(len(names))]
        listed = {f"{n}  {name}": colors[name] for n, name in zip(texts, names, strict=True)}
    if listed := listed | dict(also_listed or {}):
        legend(ax, listed)
    ax.autoscale_view()
    extent = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    anchors = ax.transLimits.transform(np.vstack([places.to_numpy(), *avoid])) * extent
    offsets = _offsets(anchors, np.array([_half_size(text) for text in texts]), extent, clearance)
    for text, point, (offset, is_far) in zip(texts, places.to_numpy(), offsets, strict=True):
        ax.annotate(
            text,
            tuple(point),
            offset,
            textcoords="offset points",
            ha="center",
            va="center",
            color=INK,
            fontsize=SMALL,
            zorder=10,
            bbox={"boxstyle": "round,pad=0.2", "fc": "white", "ec": "none", "alpha": 0.8},
            arrowprops={"arrowstyle": "-", "color": MUTED, "lw": 0.6} if is_far else None,
        )


def arrow(ax: Axes, start: Array, end: Array, width: float, gap: float, color: str) -> Array:
    """Join two nodes, stopping `gap` points short. Return points on the way, for names to avoid."""
    style: dict[str, Any] = {"arrowstyle": "-|>", "color": color, "lw": width}
    style |= {"mutation_scale": 8 + width, "shrinkA": gap, "shrinkB": gap + 1}
    ax.annotate("", tuple(end), tuple(start), arrowprops=style, zorder=2)
    return np.linspace(start, end, 12)


def _fit_on_plot(names: Sequence[str] | pd.Index) -> bool:
    return sum(len(name) + 3 for name in names) <= MOST_LETTERS


def _half_size(text: str) -> tuple[float, float]:
    lines = text.split("\n")
    return 0.3 * SMALL * max(map(len, lines)) + 2, 0.6 * SMALL * len(lines) + 1


def _offsets(
    anchors: Array, halves: Array, extent: Array, clearance: float
) -> list[tuple[tuple[float, float], bool]]:
    """Place a box at each of the first anchors, where it covers the least of what is there."""
    taken, taken_halves = anchors, np.full(anchors.shape, 1.5)
    taken_halves[: len(halves)] = clearance
    placed = []
    for anchor, half in zip(anchors, halves, strict=False):
        gaps = [clearance + (reach - 1) * SMALL for reach in _REACHES]
        offsets = np.vstack([_DIRECTIONS * (half + gap) for gap in gaps])
        centres = anchor + offsets
        overlap = half + taken_halves - np.abs(centres[:, None] - taken)
        covered = overlap.clip(0).prod(axis=2).sum(axis=1)
        outside = (np.abs(centres - extent / 2) + half - extent / 2).clip(0).sum(axis=1)
        best = int(np.argmin(covered + outside + np.arange(len(offsets))))
        taken, taken_halves = np.vstack([taken, centres[best]]), np.vstack([taken_halves, half])
        placed.append((tuple(offsets[best]), best >= len(_DIRECTIONS)))
    return placed
