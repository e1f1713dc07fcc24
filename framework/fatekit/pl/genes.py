"""Driver genes and expression trends."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fatekit.analyses.trends import GeneTrends, shapes
from fatekit.results import Result
from fatekit_spec import DataError, Trends, sample_of

from .access import chosen, colors_of, found
from .canvas import (
    FAINT,
    INK,
    NORMAL,
    axes_for,
    colorbar,
    few_ticks,
    inches_for,
    legend,
    legend_width,
    name_rows,
    panels,
    title,
)

DEFAULT_GENES = 8
MOST_NAMED_GENES = 60
MOST_CURVES = 100
_MOST_BANDS = 8


def drivers(result: Result, names: str | Sequence[str] | None = None, *, count: int = 10) -> Figure:
    """Rank the `count` genes that correlate best with each fate, with confidence intervals."""
    by_state = dict(iter(found(result, "drivers").groupby("state", observed=True, sort=False)))
    names = chosen("fate", names, by_state)
    leading = {name: by_state[name].dropna(subset="corr").head(count) for name in names}
    genes, colors = pd.concat(leading.values()), colors_of(result, names)
    width = 1.8 + inches_for(genes["gene"])
    figure, axes = panels(len(names), width, 0.8 + 0.17 * count, 4 if len(names) <= 12 else 5)
    for ax, (name, own) in zip(axes, leading.items(), strict=True):
        ax.barh(range(len(own)), own["corr"], 0.72, color=colors[name])
        ax.hlines(range(len(own)), own["ci_low"], own["ci_high"], color=INK, lw=0.9)
        name_rows(ax, list(own["gene"]), style="italic")
        ax.set_xlim(genes["ci_low"].to_numpy().min(initial=0), 1)
        ax.set_xticks([0, 0.5, 1])
        title(ax, name, 20, weight="bold")
    figure.supxlabel("correlation with the fate probability", fontsize=NORMAL)
    return figure


def trends(
    result: Result,
    genes: str | Sequence[str] | None = None,
    lineages: str | Sequence[str] | None = None,
) -> Figure:
    """Draw each gene along each lineage, with its band; dotted where a lineage has few cells.

    By default the genes are the leading drivers. Genes that the run did not fit are fitted now.
    """
    fitted: GeneTrends = found(result, "trends")
    lineages = chosen("lineage", lineages, fitted.lineages)
    if genes is None:
        genes = _leading_genes(result, fitted, lineages)
    genes = chosen("gene", genes, [*fitted.genes, *result.data.var_names])
    if unfitted := [gene for gene in genes if gene not in fitted.genes]:
        # Revising is quick only with the earlier steps of a run on this input alone at hand.
        if result.history is None or result.record.steps[0].input is not None:
            raise DataError(f"Add {sample_of(unfitted)} to trends.genes, and run again.")
        wanted = [gene for gene in genes if gene in result.data.var_names]
        fitted = found(result.revise({"trends.genes": wanted}), "trends")

    colors = colors_of(result, lineages)
    figure, axes = panels(len(genes), 2.3, 1.9, margin=legend_width(lineages))
    figure.set_figheight(max(figure.get_figheight(), 0.18 * min(len(lineages), 22) + 0.4))
    for ax, gene in zip(axes, genes, strict=True):
        for name in lineages:
            draw_trend(ax, fitted[name], gene, colors[name], len(lineages) <= _MOST_BANDS)
        if not ax.lines:
            ax.text(0.5, 0.5, "no trend", ha="center", transform=ax.transAxes, size=NORMAL)
        few_ticks(ax)
        title(ax, gene, style="italic")
    figure.supxlabel("pseudotime", fontsize=NORMAL)
    figure.supylabel("expression", fontsize=NORMAL)
    if len(fitted.lineages) > 1:
        legend(figure, colors)
    return figure


def _leading_genes(result: Result, fitted: GeneTrends, lineages: list[str]) -> list[str]:
    """Take as many drivers from each lineage; without drivers, the genes that change most."""
    each = max(1, DEFAULT_GENES // len(lineages))
    leading = result.leading_drivers(each)
    genes = [gene for name in lineages for gene in leading.get(name, ()) if gene in fitted.genes]
    if genes:
        return list(dict.fromkeys(genes))
    ranges = np.fmax.reduce([np.ptp(fitted[name].mean, axis=1) for name in lineages])
    return list(fitted.genes[np.argsort(-ranges, kind="stable")[:DEFAULT_GENES]])


def draw_trend(ax: Axes, curves: Trends, gene: str, color: str, has_band: bool) -> None:
    row = list(curves.genes).index(gene)
    if not curves.ok[row]:
        return
    time, mean, supported = curves.time, curves.mean[row], curves.supported
    ax.plot(time, np.where(supported, mean, np.nan), color=color, lw=1.8)
    if not supported.all():
        ax.plot(time, mean, color=color, lw=0.9, linestyle=":")
    if has_band:
        band = curves.lower[row], curves.upper[row]
        ax.fill_between(time, *band, where=list(supported), color=color, alpha=0.2, lw=0)


def cascade(
    result: Result,
    lineage: str | None = None,
    genes: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Show a lineage's trends in the order of their peaks; paler where it has few cells."""
    fitted: GeneTrends = found(result, "trends")
    lineage = chosen("lineage", lineage, fitted.lineages)[0]
    table = fitted.cascade(lineage)
    table = table[table.index.isin(chosen("gene with a trend", genes, table.index))]
    named = table.index[: MOST_NAMED_GENES + 1]
    ax = axes_for(ax, 4.8 + inches_for(named), max(2.5, 1 + 0.14 * len(named)))
    time, supported = fitted[lineage].time, fitted[lineage].supported
    image = ax.imshow(
        table.to_numpy(),
        alpha=np.tile(np.where(supported, 1, 0.55), (len(table), 1)),
        extent=(time[0], time[-1], len(table) - 0.5, -0.5),
        aspect="auto",
        cmap="viridis",
        interpolation="nearest",
    )
    if len(table) <= MOST_NAMED_GENES:
        name_rows(ax, table.index, style="italic")
    else:
        ax.set(yticks=[], ylabel=f"{len(table):,} genes")
    colorbar(image, ax, "scaled expression")
    ax.set_xlabel("pseudotime")
    title(ax, lineage, 40, weight="bold")
    return ax


def trend_clusters(result: Result, lineage: str | None = None) -> Figure:
    """Draw each cluster of a lineage's trends: some of its genes, and their mean and spread."""
    fitted: GeneTrends = found(result, "trends")
    lineage = chosen("lineage", lineage, fitted.lineages)[0]
    summaries = dict(iter(fitted.cluster_curves(lineage).groupby("cluster")))
    curves, color = shapes.z_scores(fitted[lineage]), colors_of(result, [lineage])[lineage]
    figure, axes = panels(len(summaries), 2.3, 1.9)
    for ax, (cluster, own) in zip(axes, summaries.items(), strict=True):
        members = curves[(fitted.clusters[lineage] == cluster).to_numpy()]
        ax.plot(curves.columns, members[:MOST_CURVES].to_numpy().T, color=FAINT, lw=0.5, zorder=0)
        band = own["mean"] - own["sd"], own["mean"] + own["sd"]
        ax.fill_between(own["time"], *band, color=color, alpha=0.25, lw=0)
        ax.plot(own["time"], own["mean"], color=color, lw=2)
        few_ticks(ax)
        title(ax, f"cluster {cluster!s}: {len(members):,} genes")
    figure.supxlabel("pseudotime", fontsize=NORMAL)
    figure.supylabel("z-score", fontsize=NORMAL)
    return figure
