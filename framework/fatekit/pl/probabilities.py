"""Fate probabilities away from the embedding: on a circle, by cluster and over time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from fatekit.results import Result
from fatekit_spec import Array, DataError, cluster_labels

from .access import chosen, colors_of, found, groups_of
from .canvas import (
    FAINT,
    INK,
    MUTED,
    NORMAL,
    SMALL,
    axes_for,
    heatmap,
    inches_for,
    labels_for,
    legend,
    legend_width,
    name_columns,
    name_rows,
    panels,
    plain,
    title,
)
from .layout import sample_cells
from .marks import mark, paint, scatter

TIME_BINS = 20
_MOST_TIME_TICKS = 9
_MOST_UPRIGHT_NAMES = 8


def circular(result: Result, *, cluster_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Put the fates on a circle, and each cell at their mean, weighted by its probabilities."""
    table, cells = found(result, "fates"), sample_cells(result)
    if table.shape[1] < 3:
        raise DataError("A circular projection needs three fates or more. Try fate_violins.")
    names = table.columns[circular_order(table.iloc[cells].dropna().to_numpy())]
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(names)) / len(names)
    corners = np.column_stack([np.cos(angles), np.sin(angles)])
    points = table[names].to_numpy()[cells] @ corners

    side = 4.2 + len(names) / 10
    if cluster_key or result.cluster_key:
        groups, colors = groups_of(result, cluster_key)
        ax = axes_for(ax, side + legend_width(colors), side)
        scatter(ax, points, c=paint(groups, colors, cells))
        legend(ax, colors)
    else:
        scatter(ax := axes_for(ax, side, side), points, color=MUTED)
    ax.add_patch(Polygon(corners, fill=False, edgecolor=FAINT, zorder=0))
    mark(ax, corners, 70, list(colors_of(result, names).values()))
    for name, corner, angle in zip(labels_for(names, 16, 3), corners, angles, strict=True):
        _name_corner(ax, name, corner, angle if len(names) > _MOST_UPRIGHT_NAMES else None)
    reach = 1.1 + 0.3 * min(inches_for(names), 1.2)
    ax.update_datalim([(-reach, -reach), (reach, reach)])
    ax.set(xmargin=0, ymargin=0, aspect="equal", adjustable="datalim")
    ax.set_axis_off()
    return ax


def circular_order(probabilities: Array) -> list[int]:
    """Order fates so that each is followed by the one that shares the most cells with it."""
    lengths = np.linalg.norm(probabilities, axis=0)
    similarity = probabilities.T @ probabilities / np.outer(lengths, lengths)

    def tour_from(first: int) -> list[int]:
        tour = [first]
        while left := [fate for fate in range(len(similarity)) if fate not in tour]:
            tour.append(left[similarity[tour[-1], left].argmax()])
        return tour

    tours = map(tour_from, range(len(similarity)))
    return max(tours, key=lambda tour: round(similarity[tour, np.roll(tour, 1)].sum(), 9))


def _name_corner(ax: Axes, name: str, corner: Array, along: float | None) -> None:
    """Write a name outside its corner: upright, or along a radius."""
    side, level = np.sign(corner.round(2)).astype(int)
    across, up = ("center", "left", "right")[side], ("center", "bottom", "top")[level]
    rotation = 0.0
    if along is not None:
        across, up = "right" if side < 0 else "left", "center"
        rotation = np.degrees(along) + 180 * (side < 0)
    ax.text(
        1.07 * corner[0],
        1.07 * corner[1],
        name,
        ha=across,
        va=up,
        rotation=rotation,
        rotation_mode="anchor",
        fontsize=NORMAL if along is None else SMALL,
    )


def mean_fates(result: Result, cluster_key: str | None = None) -> pd.DataFrame:
    """Return clusters x fates. A cluster in which no cell has a fate is left out."""
    groups = groups_of(result, cluster_key)[0]
    means: pd.DataFrame = found(result, "fates").groupby(groups, observed=True).mean().dropna()
    return means


def fate_heatmap(result: Result, *, cluster_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Show the mean probability of each fate in each cluster, as a table of colours."""
    ax = heatmap(mean_fates(result, cluster_key), ax, "mean probability")
    ax.set(xlabel="fate", ylabel="cluster")
    return ax


def fate_bars(result: Result, *, cluster_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Show the mean probability of each fate in each cluster, as stacked bars."""
    means = mean_fates(result, cluster_key)
    colors = colors_of(result, means.columns)
    width = 3.8 + inches_for(means.index) + legend_width(colors)
    ax = axes_for(ax, width, max(3, 0.8 + 0.22 * max(means.shape)))
    starts = means.cumsum(axis=1) - means
    for name, color in colors.items():
        ax.barh(range(len(means)), means[name], 0.78, starts[name], color=color)
    name_rows(ax, means.index)
    ax.set(xlim=(0, 1), xlabel="mean fate probability")
    legend(ax, colors)
    return ax


def fate_violins(
    result: Result, names: str | Sequence[str] | None = None, *, cluster_key: str | None = None
) -> Figure:
    """Show how the probability of each fate, or of the named ones, is spread in each cluster."""
    table, (groups, colors) = found(result, "fates"), groups_of(result, cluster_key)
    names = chosen("fate", names, table.columns)
    clusters = mean_fates(result, cluster_key).index
    height = 0.9 + 0.26 * max(len(clusters), 5)
    figure, axes = panels(len(names), 1.9, height, columns=5, margin=inches_for(clusters))
    by_cluster = dict(iter(table.dropna().groupby(groups, observed=True)))
    for ax, name in zip(axes, names, strict=True):
        for row, cluster in enumerate(clusters):
            _violin(ax, row, by_cluster[cluster][name].to_numpy(), colors[cluster])
        name_rows(ax, clusters)
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())  # type: ignore[union-attr]
        ax.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1])
        title(ax, name, 20)
    figure.supxlabel("fate probability", fontsize=NORMAL)
    return figure


def _violin(ax: Axes, row: int, values: Array, color: str) -> None:
    """A smoothed histogram takes linear time, and unlike a kernel density copes with constants."""
    counts, edges = np.histogram(values.clip(0, 1), 100, (0, 1))
    density = np.convolve(counts, np.hanning(11), "same")
    half, middles = 0.42 * density / density.max(), (edges[1:] + edges[:-1]) / 2
    ax.fill_between(middles, row - half, row + half, color=color, linewidth=0)
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    ax.plot([low, median, high], [row] * 3, color=INK, lw=1, marker="o", markevery=[1], ms=2.5)


def fates_over_time(result: Result, time_key: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Stack the mean fate probabilities along pseudotime, or along an obs column of times.

    Continuous times are cut into steps of equally many cells, so crowded stretches get more room.
    """
    table, label = found(result, "fates"), plain(time_key or "pseudotime")
    if time_key is None:
        times = found(result, "pseudotime")
    elif pd.api.types.is_numeric_dtype(result.data.obs.get(time_key)):
        times = result.data.obs[time_key].astype(float)
    else:
        times = cluster_labels(result.data, time_key)
    if times.dtype.kind == "f" and times.nunique() > TIME_BINS:
        steps = pd.qcut(times, TIME_BINS, labels=False, duplicates="drop")
        times, label = times.groupby(steps).transform("median"), f"{label}, in equal steps of cells"
    means = table.groupby(times, observed=True).mean().dropna()
    colors, places = colors_of(result, table.columns), np.arange(len(means))

    ax = axes_for(ax, 4.6 + legend_width(colors), max(3.6, 0.18 * len(colors) + 0.6))
    starts = means.cumsum(axis=1) - means
    for name, color in colors.items():
        ax.bar(places, means[name], 1, starts[name], color=color, lw=0.3, edgecolor="white")
    if times.dtype.kind == "f":
        marked = places[:: -(-len(places) // _MOST_TIME_TICKS)]
        ax.set_xticks(marked, [f"{time:.3g}" for time in means.index[marked]])
    else:
        name_columns(ax, means.index)
    ax.set(xlim=(-0.5, len(means) - 0.5), ylim=(0, 1), xlabel=label, ylabel="mean fate probability")
    legend(ax, dict(reversed(colors.items())))
    return ax
