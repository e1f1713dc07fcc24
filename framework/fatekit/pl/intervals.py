"""How sure the fates and the states are."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fatekit.analyses.uncertainty import FateUncertainty
from fatekit.results import Result
from fatekit_spec import DataError

from .access import chosen, colors_of, found
from .canvas import (
    FAINT,
    INK,
    NORMAL,
    axes_for,
    colorbar,
    few_ticks,
    inches_for,
    name_rows,
    panels,
    title,
)
from .layout import layout_of
from .marks import plane, scatter

SHOWN_INTERVALS = 300


def fate_uncertainty(result: Result, *, basis: str | None = None, ax: Axes | None = None) -> Axes:
    """Colour each cell by the widest interval among its fates."""
    uncertainty: FateUncertainty = found(result, "uncertainty")
    layout = layout_of(result, basis)
    points, widths = layout.points[layout.shown], uncertainty.width.max(axis=1).iloc[layout.shown]
    ax = plane(ax, margin=0.5)
    scatter(ax, points[widths.isna()], color=FAINT)
    colorbar(scatter(ax, points, c=widths, cmap="viridis", vmin=0, vmax=1), ax, "widest interval")
    return ax


def fate_intervals(result: Result, names: str | Sequence[str] | None = None) -> Figure:
    """Order the cells by their chance of each fate, and draw the intervals of an even selection."""
    uncertainty: FateUncertainty = found(result, "uncertainty")
    fates = found(result, "fates").dropna()
    names = chosen("fate", names, fates.columns)
    colors, shares = colors_of(result, names), np.linspace(0, 1, SHOWN_INTERVALS)
    figure, axes = panels(len(names), 2.6, 2.0, columns=4 if len(names) <= 12 else 5)
    for ax, name in zip(axes, names, strict=True):
        shown = fates[name].sort_values().iloc[(shares * (len(fates) - 1)).astype(int)]
        bounds = (table[name].loc[shown.index] for table in (uncertainty.lower, uncertainty.upper))
        ax.vlines(shares, *bounds, color=colors[name], lw=0.5)
        ax.plot(shares, shown, color=INK, lw=1.2)
        ax.set_ylim(-0.02, 1.02)
        few_ticks(ax)
        title(ax, name)
    figure.supxlabel("share of cells, in order of probability", fontsize=NORMAL)
    figure.supylabel("fate probability", fontsize=NORMAL)
    return figure


def state_support(result: Result, *, ax: Axes | None = None) -> Axes:
    """Show the share of draws that have each state in its role and, paler, in any role."""
    table = found(result, "uncertainty").states
    if table is None:
        raise DataError("The states were not resampled. Raise uncertainty.n_state_draws.")
    table = table.sort_values(["role", "support"], ascending=[True, False])
    names = [f"{name} ({role})" for name, role in table["role"].items()]
    colors = list(colors_of(result, table.index).values())
    ax = axes_for(ax, 3.4 + inches_for(names), 0.9 + 0.26 * len(table))
    ax.barh(range(len(table)), table["found"], 0.7, color=colors, alpha=0.3)
    ax.barh(range(len(table)), table["support"], 0.7, color=colors)
    name_rows(ax, names)
    ax.set(xlim=(0, 1), xlabel="share of draws")
    return ax
