"""What an alignment says of cells and genes.

With three inputs or more, `other` is the position of the one to show beside the reference.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from fatekit.analyses.alignment.results import Comparison
from fatekit.results import MultiResult
from fatekit_spec import Array, DataError, OptionError

from .access import chosen, colors_of, groups_of, input_names
from .canvas import (
    MUTED,
    NORMAL,
    SMALL,
    few_ticks,
    heatmap,
    panels,
    plain,
    title,
)
from .cells import draw_groups
from .layout import layout_of, sample_cells
from .marks import paint, room_for, scatter

SIDE_COLORS = ("#0072b2", "#d55e00")
UNMATCHED = "#bbbbbb"
TIES = 40
"""The number of lines that join matching times."""


def comparison_of(result: MultiResult, other: int | None) -> Comparison:
    if getattr(result, "alignment", None) is None:
        raise DataError("The result has no alignment. Run the preset 'align' on two inputs.")
    assert result.alignment is not None
    by_other = {comparison.inputs[1]: comparison for comparison in result.alignment.comparisons}
    if other is not None and other not in by_other:
        raise OptionError(f"other must be one of the positions {list(by_other)}, not {other!r}.")
    return result.alignment.comparisons[0] if other is None else by_other[other]


def matched_colors(result: MultiResult, comparison: Comparison, side: int) -> dict[str, str]:
    """Give both nodes of a match the colour of the reference's, and make the others grey."""
    assert result.alignment is not None
    trees = [result.alignment.trajectories[position] for position in comparison.inputs]
    own = colors_of(result[comparison.inputs[0]], trees[0].nodes)
    matched = {pair[side]: own[pair[0]] for pair in comparison.alignment.matches.items()}
    return dict.fromkeys(trees[side].nodes, UNMATCHED) | matched


def aligned_embedding(
    result: MultiResult, *, other: int | None = None, basis: str | None = None
) -> Figure:
    """Show both data sets. Matched clusters share a colour, and the others are grey."""
    comparison, names = comparison_of(result, other), input_names(result)
    assert result.alignment is not None
    trees = [result.alignment.trajectories[position] for position in comparison.inputs]
    figure, axes = panels(2, 5.2, 4.2, margin=sum(room_for(tree.nodes) for tree in trees))
    for side, (ax, position) in enumerate(zip(axes, comparison.inputs, strict=True)):
        layout, colors = (
            layout_of(result[position], basis),
            matched_colors(result, comparison, side),
        )
        draw_groups(ax, layout, trees[side].groups, colors)
        title(ax, names[position], 40, weight="bold")
    return figure


def warping(
    result: MultiResult,
    lineages: str | Sequence[str] | None = None,
    *,
    other: int | None = None,
) -> Figure:
    """Lay both data sets' cells along pseudotime, and join the times that correspond."""
    comparison, names = comparison_of(result, other), input_names(result)
    warpings = comparison.alignment.warpings
    lineages = chosen("warped lineage", lineages, warpings)
    assert result.alignment is not None
    figure, axes = panels(len(lineages), 5.2, 2.3, columns=2)
    for ax, lineage in zip(axes, lineages, strict=True):
        path = warpings[lineage].path
        ties = path[np.linspace(0, len(path) - 1, TIES).astype(int)]
        lines = [[(first, 0.62), (second, -0.62)] for first, second in ties]
        ax.add_collection(LineCollection(lines, colors=MUTED, linewidths=0.5))
        for side, position in enumerate(comparison.inputs):
            own, groups = result[position], result.alignment.trajectories[position].groups
            colors = matched_colors(result, comparison, side)
            if len(colors) == 1 and own.cluster_key:
                groups, colors = groups_of(own, None)
            times = warpings[lineage].times[side]
            _draw_track(ax, times, groups, colors, sample_cells(own), (1, -1)[side])
        ax.set_yticks([0.85, -0.85], [plain(names[at], 18) for at in comparison.inputs])
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.set(xlabel="pseudotime", ylim=(-2.05, 2.05))
        title(ax, lineage, 50, weight="bold")
    return figure


def _draw_track(
    ax: Axes, times: pd.Series, groups: pd.Series, colors: dict[str, str], cells: Array, sign: int
) -> None:
    """Draw a lineage's cells in a band above or below the middle, and name their clusters."""
    cells = cells[times.notna().to_numpy()[cells]]
    heights = sign * np.random.default_rng(0).uniform(0.68, 1.05, len(cells))
    points = np.column_stack([times.to_numpy()[cells], heights])
    scatter(ax, points, 0.35, c=paint(groups, colors, cells))
    middles = times.groupby(groups, observed=True).median().dropna().sort_values()
    for number, (name, middle) in enumerate(middles.items()):
        ax.text(
            middle,
            sign * (1.28 + 0.29 * (number % 3)),  # Staggered, since clusters often lie close.
            plain(name, 24),
            color=0.7 * np.array(to_rgb(colors[str(name)])),  # Pale text would be hard to read.
            ha=("left", "center", "right")[int(np.digitize(middle / times.max(), [0.15, 0.85]))],
            va="center",
            size=SMALL - 1,
            in_layout=False,
        )


def aligned_kinetics(
    result: MultiResult,
    genes: str | Sequence[str] | None = None,
    lineages: str | Sequence[str] | None = None,
    *,
    other: int | None = None,
) -> Figure:
    """Overlay both data sets' smoothed expression on aligned pseudotime, a row for each lineage.

    By default a row has the three genes that change most in the same direction in both, and the
    two that differ most. Genes go by their names in the reference.
    """
    comparison, names = comparison_of(result, other), input_names(result)
    lineages = chosen("lineage with gene scores", lineages, comparison.profiles)
    shared = comparison.profiles[lineages[0]][0].columns
    rows = {
        lineage: telling_genes(comparison, lineage)
        if genes is None
        else chosen("shared gene", genes, shared)
        for lineage in lineages
    }
    columns = max(map(len, rows.values()))
    figure, axes = panels(len(rows) * columns, 2, 1.6, columns, margin=0.5)
    for row, (lineage, own_genes) in enumerate(rows.items()):
        for ax, gene in zip(axes[row * columns :], own_genes, strict=False):
            for profiles, color in zip(comparison.profiles[lineage], SIDE_COLORS, strict=True):
                ax.plot(profiles.index, profiles[gene], color=color, lw=1.8)
            few_ticks(ax)
            title(ax, gene, 20, style="italic")
        axes[row * columns].set_ylabel(plain(lineage.replace("/", " / "), 18, 3), size=SMALL)
    labels = [f" {plain(names[position])}" for position in comparison.inputs]
    figure.legend(
        list(axes[0].lines),
        labels,
        loc="outside upper center",
        ncols=2,
        frameon=False,
        fontsize=NORMAL,
    )
    figure.supxlabel("aligned pseudotime", fontsize=NORMAL)
    return figure


def telling_genes(comparison: Comparison, lineage: str) -> list[str]:
    """Return three genes whose trends agree, and two whose trends do not."""
    genes = comparison.genes[comparison.genes["lineage"] == lineage].set_index("gene")
    first, second = (
        genes[f"trend_{side}"].where(genes["status"] == "ok") for side in ("first", "second")
    )
    alike = (first * second).sort_values(ascending=False).index[:3]
    unlike = (first - second).abs().drop(alike).sort_values(ascending=False).index[:2]
    return [*alike, *unlike]


def alignment_distances(result: MultiResult, *, ax: Axes | None = None) -> Axes:
    """Show the normalised distance between each two inputs."""
    comparison_of(result, None)
    assert result.alignment is not None
    names, values = input_names(result), result.alignment.distances.to_numpy()
    return heatmap(pd.DataFrame(values, names, names), ax, "distance", top=values.max() or 1)
