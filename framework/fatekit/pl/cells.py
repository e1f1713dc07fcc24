"""Clusters, genes, states and fates on an embedding."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from fatekit.numerics.groups import per_unit
from fatekit.results import Result
from fatekit_spec import Array, DataError, unknown

from .access import chosen, colors_of, expression_of, found, groups_of
from .canvas import FAINT, SMALL, colorbar, panels, plain, title
from .layout import Layout, layout_of
from .marks import faded, mark, name_points, paint, plane, scatter

CELLS_IN_ALL_PANELS = 120_000


def embedding(
    result: Result, color: str | None = None, *, basis: str | None = None, ax: Axes | None = None
) -> Axes:
    """Colour cells by cluster, or by an obs column, a gene, "pseudotime" or "priming"."""
    layout = layout_of(result, basis)
    points = layout.points[layout.shown]
    color = color or result.cluster_key
    if color is None:
        scatter(ax := plane(ax), points, color=FAINT)
    elif (values := _numbers(result, color, layout.shown)) is not None:
        ax = plane(ax, margin=0.5)
        scatter(ax, points[np.isnan(values)], color=FAINT)
        colorbar(scatter(ax, points, c=values, cmap="viridis"), ax, plain(color))
    else:
        groups, colors = groups_of(result, color)
        ax = draw_groups(ax, layout, groups, colors)
    return ax


def draw_groups(ax: Axes | None, layout: Layout, groups: pd.Series, colors: dict[str, str]) -> Axes:
    centres = layout.centres(groups)
    ax = plane(ax, centres.index)
    scatter(ax, layout.points[layout.shown], c=paint(groups, colors, layout.shown))
    name_points(ax, centres, colors, clearance=0)
    return ax


def _numbers(result: Result, name: str, cells: Array) -> Array | None:
    """Return what `name` stands for in these cells, or None if that is a set of labels."""
    adata = result.data
    if name == "priming" or (name == "pseudotime" and result.pseudotime is not None):
        column = found(result, name)
    elif name in adata.obs:
        column = adata.obs[name]
    elif name in adata.var_names:
        return expression_of(result, name, cells).astype(float)
    else:
        raise DataError(unknown("obs column or gene", name, [*adata.obs, *adata.var_names]))
    if name == result.cluster_key or column.dtype.kind not in "iuf":
        return None
    return np.asarray(column.to_numpy(float, na_value=np.nan)[cells])


def states(
    result: Result,
    names: str | Sequence[str] | None = None,
    *,
    basis: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Mark the cells that represent each macrostate, or the named ones, and say their roles."""
    macrostates, layout = found(result, "states"), layout_of(result, basis)
    names = chosen("state", names, macrostates.names)
    labels, colors = macrostates.labels.cat.set_categories(names), colors_of(result, names)
    roles = dict.fromkeys(macrostates.initial, "initial")
    roles |= dict.fromkeys(macrostates.terminal, "terminal")
    captions = {name: f"{name} ({roles[name]})" if name in roles else name for name in names}

    ax = plane(ax, list(captions.values()))
    scatter(ax, layout.points[layout.shown], color=FAINT)
    cores = layout.shown[labels.notna().to_numpy()[layout.shown]]
    mark(ax, layout.points[cores], 22, paint(labels, colors, cores), edge="white")
    centres = layout.centres(labels).rename(index=captions)
    name_points(ax, centres, {captions[name]: colors[name] for name in names}, clearance=8)
    return ax


def fates(
    result: Result, *, relative: bool = False, basis: str | None = None, ax: Axes | None = None
) -> Axes:
    """Colour each cell by its likeliest fate, the more strongly the likelier that is.

    Where one fate dominates, `relative` shows more: the fate that has gained most since the
    initial states or, without any, over the mean of all cells.
    """
    table, layout = found(result, "fates"), layout_of(result, basis)
    macrostates, colors = found(result, "states"), colors_of(result, table.columns)
    start = np.full(table.shape[1], 1 / table.shape[1] if table.shape[1] > 1 else 0)
    if relative:
        initial = table.iloc[macrostates.positions(*macrostates.initial)]
        start = initial.mean().fillna(table.mean()).to_numpy()
    gains = np.nan_to_num(per_unit(table.to_numpy()[layout.shown] - start, 1 - start))
    rgba = to_rgba_array(list(colors.values()))[gains.argmax(axis=1)]

    ax = plane(ax, table.columns)
    scatter(ax, layout.points[layout.shown], c=faded(rgba, gains.max(axis=1).clip(0, 1)))
    ends = layout.centres(macrostates.labels.cat.set_categories(table.columns))
    mark(ax, ends.to_numpy(), 45, [colors[name] for name in ends.index])
    name_points(ax, ends, colors, clearance=7)
    return ax


def fate_panels(
    result: Result, names: str | Sequence[str] | None = None, *, basis: str | None = None
) -> Figure:
    """Show the probability of each fate, or of the named ones, in a panel of its own."""
    table, layout = found(result, "fates"), layout_of(result, basis)
    names = chosen("fate", names, table.columns)
    figure, axes = panels(len(names), 2.6, 2.3, columns=4 if len(names) <= 12 else 5, margin=0.6)
    labels = found(result, "states").labels
    # The order is random, so its beginning is a fair sample.
    sample = layout.shown[: CELLS_IN_ALL_PANELS // len(names)]
    for ax, name in zip(axes, names, strict=True):
        cells = np.concatenate([sample, np.flatnonzero(labels == name)])
        values = table[name].to_numpy()[cells]
        order = np.argsort(values)
        points = layout.points[cells[order]]
        scatter(plane(ax), points[np.isnan(values[order])], 0.4, color=FAINT)
        image = scatter(ax, points, 0.4, c=values[order], cmap="viridis", vmin=0, vmax=1)
        title(ax, name)
    bar = figure.colorbar(image, ax=axes, shrink=1.5 / figure.get_figheight(), aspect=15, pad=0.02)
    bar.set_label("fate probability", fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL)
    return figure
