"""Trajectories, alone and aligned."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fatekit.results import MultiResult, Result
from fatekit_spec import Trajectory

from .access import colors_of, found, input_names
from .alignment import UNMATCHED, comparison_of, matched_colors
from .canvas import INK, MUTED, NORMAL, SMALL, axes_for, inches_for, plain
from .layout import layout_of
from .marks import arrow, faded, name_points, paint, plane, scatter

_MOST_LEVELS_ACROSS = 6
_DOUBTFUL, _SURE = "#c2570c", "#444444"
LEAST_SUPPORT = 0.75
"""A match that recurs in a smaller share of the resamples is marked as doubtful."""


def trajectory(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw the tree from left to right. The area of a node grows with its number of cells."""
    tree = found(result, "trajectory")
    depths = {node: len(tree.path_to(node)) - 1 for node in tree.nodes}
    levels = max(depths.values()) + 1
    rows = {leaf: float(row) for row, leaf in enumerate(tree.leaves)}
    for node in reversed(tree.nodes):
        rows.setdefault(node, float(np.mean([rows[c] for c in tree.children(node)] or 0)))
    is_deep = levels > _MOST_LEVELS_ACROSS
    step, pitch = (0.45, 0.9) if is_deep else (1.25, 0.5)
    width = max(4, step * (levels - 0.4) + inches_for(tree.leaves) + 0.4)

    ax = axes_for(ax, width, max(2.5, pitch * (len(tree.leaves) + 1)))
    bend = np.linspace(0, 1, 30)
    for node in tree.nodes[1:]:
        start, end = rows[tree.parents[node]], rows[node]
        ease = 3 * bend**2 - 2 * bend**3
        ax.plot(depths[node] - 1 + bend, start + (end - start) * ease, color="#aaaaaa", lw=1.4)
    _draw_nodes(ax, result, pd.DataFrame({"x": depths, "y": rows}))
    for node in tree.nodes:
        style: dict[str, Any] = {"text": plain(node, 18, 3), "xytext": (0, 10), "ha": "center"}
        if node in tree.leaves:
            style = {"text": plain(node), "xytext": (11, 0), "va": "center"}
        elif is_deep:
            style |= {"xytext": (3, 9), "ha": "left", "rotation": 45, "rotation_mode": "anchor"}
        ax.annotate(xy=(depths[node], rows[node]), textcoords="offset points", size=SMALL, **style)
    ax.set(xlim=(-0.5, levels - 0.8), ylim=(len(tree.leaves) - 0.3, -1))
    ax.set_axis_off()
    return ax


def trajectory_on_embedding(
    result: Result, *, basis: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the tree over its cells, with arrows that lead away from the root."""
    tree, layout = found(result, "trajectory"), layout_of(result, basis)
    centres, colors = layout.centres(tree.groups), colors_of(result, tree.nodes)
    ax = plane(ax, centres.index)
    scatter(ax, layout.points[layout.shown], c=faded(paint(tree.groups, colors, layout.shown), 0.5))
    places = dict(zip(centres.index, centres.to_numpy(), strict=True))
    arrows = [
        arrow(ax, places[parent], places[node], 1.2, 6, INK)
        for node, parent in tree.parents.items()
        if node in places and parent in places
    ]
    _draw_nodes(ax, result, centres)
    name_points(ax, centres, colors, clearance=8, avoid=arrows)
    return ax


def _draw_nodes(ax: Axes, result: Result, places: pd.DataFrame) -> None:
    tree = found(result, "trajectory")
    colors, cells = colors_of(result, tree.nodes), tree.groups.value_counts()
    ax.scatter(
        places.x,
        places.y,
        s=[40 + 160 * cells[node] / cells.max() for node in places.index],
        c=[colors[node] for node in places.index],
        edgecolors=INK,
        linewidths=[2 if node == tree.root else 0.6 for node in places.index],
        zorder=3,
    )


def aligned_tree(result: MultiResult, *, other: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw two trees face to face, with matched nodes in one row and the support of each match.

    With three inputs or more, `other` is the position of the one to show beside the reference.
    """
    comparison = comparison_of(result, other)
    assert result.alignment is not None
    pairs, names = comparison.alignment.pairs, input_names(result)
    trees = [result.alignment.trajectories[position] for position in comparison.inputs]
    indent = 0.2
    # In inches from the middle: where the names end, and where the root lies.
    inner = [0.75 + inches_for(tree.nodes) for tree in trees]
    outer = [at + indent * _height(tree) for at, tree in zip(inner, trees, strict=True)]
    reach = [max(at + 0.2, 2.2) for at in outer]

    ax = axes_for(ax, sum(reach) + 0.2, 0.27 * (len(pairs) + 2) + 0.2)
    for side, (sign, tree) in enumerate(zip((-1, 1), trees, strict=True)):
        rows = {pair[side]: row for row, pair in enumerate(pairs)}
        places = {
            node: (sign * (outer[side] - indent * (len(tree.path_to(node)) - 1)), rows[node])
            for node in tree.nodes
            if node in rows
        }
        colors = matched_colors(result, comparison, side)
        _draw_outline(ax, tree, places, colors, sign)
        heading, align = plain(names[comparison.inputs[side]], 22), ("left", "right")[side]
        ax.text(sign * (reach[side] - 0.1), -1.2, heading, ha=align, size=NORMAL, weight="bold")
    for row, (first, second) in enumerate(pairs):
        if first is not None and second is not None:
            _draw_match(ax, row, comparison.support.get(first, np.nan))
    if comparison.support.notna().any():
        ax.text(0, -1.2, "support", ha="center", size=SMALL, color=MUTED)
    ax.set(xlim=(-reach[0], reach[1]), ylim=(len(pairs) - 0.4, -2))
    ax.set_axis_off()
    return ax


def _height(tree: Trajectory) -> int:
    return max(len(tree.path_to(leaf)) for leaf in tree.leaves) - 1


def _draw_outline(
    ax: Axes,
    tree: Trajectory,
    places: dict[str, tuple[float, int]],
    colors: dict[str, str],
    sign: int,
) -> None:
    for node, (x, y) in places.items():
        if (parent := tree.parents[node]) in places:
            above_x, above_y = places[parent]
            ax.plot([above_x, above_x, x], [above_y, y, y], color="#aaaaaa", lw=1.2, zorder=2)
        face, ink = ("white", MUTED) if colors[node] == UNMATCHED else (colors[node], INK)
        ax.plot(x, y, "o", ms=8, mfc=face, mec=colors[node], mew=1.5, zorder=3)
        align = "left" if sign < 0 else "right"
        ax.text(x - sign * 0.11, y, plain(node), ha=align, va="center", size=SMALL, color=ink)


def _draw_match(ax: Axes, row: int, support: float) -> None:
    ax.axhspan(row - 0.42, row + 0.42, color="#eef2f6", lw=0, zorder=0)
    color = _DOUBTFUL if support < LEAST_SUPPORT else _SURE
    text = "↔" if np.isnan(support) else f"← {support:.0%} →"
    ax.text(0, row, text, ha="center", va="center", size=SMALL, color=color)
