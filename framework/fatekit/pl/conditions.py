"""Fates, progress and trends by condition."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fatekit.analyses.compare import ConditionEffects
from fatekit.colors import state_colors
from fatekit.results import Result
from fatekit_spec import DataError

from .access import chosen, colors_of, found
from .canvas import (
    INK,
    MUTED,
    NORMAL,
    SMALL,
    axes_for,
    few_ticks,
    inches_for,
    legend,
    legend_width,
    name_columns,
    name_rows,
    panels,
    plain,
    title,
)
from .genes import draw_trend

DEFAULT_GENES = 4
MOST_LINEAGES = 4


def condition_effects(result: Result, *, ax: Axes | None = None) -> Axes:
    """Show the shift in each fate, with its interval and its q-value."""
    effects: ConditionEffects = found(result, "comparison")
    table = effects.fates
    names = table["state"]
    if len(effects.conditions) > 2:
        names = table["condition"] + ": " + names
    colors = table["state"].map(colors_of(result, table["state"].unique()))
    ax = axes_for(ax, 4.2 + inches_for(names), 1.1 + 0.3 * len(table))
    rows = np.arange(len(table))
    ax.axvline(0, color=MUTED, lw=0.8)
    ax.hlines(rows, table["ci_low"], table["ci_high"], color=INK, lw=1.1)
    ax.scatter(table["effect"], rows, s=45, c=list(colors), edgecolors=INK, zorder=3)
    margin = ax.get_yaxis_transform()
    for row, qval in enumerate(table["qval"]):
        if np.isfinite(qval):
            ax.text(1.02, row, f"q = {qval:.2g}", fontsize=SMALL, va="center", transform=margin)
    name_rows(ax, list(names))
    ax.set_xlabel(f"fate probability, minus that in {plain(effects.conditions[0])}")
    return ax


def sample_means(result: Result, names: str | Sequence[str] | None = None) -> Figure:
    """Show each sample's mean fates and its progress, by condition. Lines join pairs."""
    effects: ConditionEffects = found(result, "comparison")
    samples, colors = effects.samples, _condition_colors(effects)
    names = chosen("fate", names, effects.sample_fates.columns)
    measures = [(name, "mean probability", effects.sample_fates[name]) for name in names]
    if "progress" in samples:
        measures.append(("Progress", "share of the lineage", samples["progress"]))

    conditions = samples["condition"]
    groups = samples.groupby("condition")
    spread = (groups.cumcount() + 0.5) / groups["sample"].transform("size") - 0.5
    places = conditions.map(effects.conditions.index) + 0.4 * spread
    width, height = 1.1 + 0.45 * len(colors), 1.9 + 0.7 * inches_for(colors)
    figure, axes = panels(len(measures), width, height, columns=5)
    for ax, (name, unit, values) in zip(axes, measures, strict=True):
        for _, pair in samples.groupby("pair") if "pair" in samples else ():
            rows = places[pair.index].sort_values().index
            ax.plot(places[rows], values[rows], color=MUTED, lw=0.6)
        ax.scatter(places, values, s=24, c=list(conditions.map(colors)), zorder=3)
        means, middles = values.groupby(conditions).mean()[list(colors)], np.arange(len(colors))
        ax.hlines(means, middles - 0.3, middles + 0.3, color=INK, lw=1.2)
        few_ticks(ax)
        name_columns(ax, effects.conditions)
        ax.set(xlim=(-0.5, len(colors) - 0.5), ylabel=unit)
        title(ax, name, 18)
    return figure


def condition_trends(
    result: Result,
    genes: str | Sequence[str] | None = None,
    lineages: str | Sequence[str] | None = None,
) -> Figure:
    """Draw a curve for each condition: a row for each lineage, and a column for each gene.

    By default these are the genes and the lineages that differ most. There are no bands, since
    those of a fit treat cells as replicates.
    """
    effects: ConditionEffects = found(result, "comparison")
    if not effects.trends:
        raise DataError("There are no trends by condition. They need a trend_fitter.")
    fitted, colors = next(iter(effects.trends.values())), _condition_colors(effects)
    if genes is None:
        genes = _most_different(effects, "gene", fitted.genes)[:DEFAULT_GENES]
    if lineages is None:
        lineages = _most_different(effects, "lineage", pd.Index(fitted.lineages))[:MOST_LINEAGES]
    genes = chosen("fitted gene", genes, fitted.genes)
    lineages = chosen("lineage", lineages, fitted.lineages)

    pairs = [(lineage, gene) for lineage in lineages for gene in genes]
    figure, axes = panels(len(pairs), 2.2, 1.8, len(genes), margin=legend_width(colors))
    for above, below in zip(axes, axes[len(genes) :], strict=False):
        below.sharey(above)
    for ax, (lineage, gene) in zip(axes, pairs, strict=True):
        for name, trends in effects.trends.items():
            draw_trend(ax, trends[lineage], gene, colors[name], has_band=False)
        few_ticks(ax)
        title(ax, f"{gene}, towards {lineage}")
    figure.supxlabel("pseudotime", fontsize=NORMAL)
    figure.supylabel("expression", fontsize=NORMAL)
    legend(figure, colors)
    return figure


def _most_different(effects: ConditionEffects, column: str, fitted: pd.Index) -> list[str]:
    if effects.genes is None:
        return list(fitted)
    tests = effects.genes.assign(smallness=-effects.genes["effect"].abs())
    return list(tests.sort_values(["pval", "smallness"])[column].unique())


def _condition_colors(effects: ConditionEffects) -> dict[str, str]:
    return state_colors(effects.conditions, {effects.conditions[0]: MUTED})
