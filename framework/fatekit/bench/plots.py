"""The figures of a suite's report."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from fatekit.pl import canvas

from .scores import Scores

BLUE = "#1f77b4"
MOST_PIPELINES = 100
ROW_INCHES = 0.2


def tradeoff(board: pd.DataFrame) -> Axes:
    """Number the pipelines by their place, since names would cover each other."""
    timed = board.head(MOST_PIPELINES).assign(place=lambda b: range(1, len(b) + 1))
    timed = timed[timed["seconds"] > 0]
    names = [f"{place}  {canvas.plain(name)}" for name, place in timed["place"].items()]
    ax = canvas.axes_for(None, 8.5, max(3.8, 0.15 * len(timed) + 0.6))
    by_time = timed.sort_values("seconds")
    frontier = by_time[by_time["wins"] >= by_time["wins"].cummax()]
    ax.plot(frontier["seconds"], frontier["wins"], color=canvas.FAINT, zorder=0)
    ax.scatter(timed["seconds"], timed["wins"], s=130, color=BLUE, edgecolor="white")
    for seconds, wins, place in zip(timed["seconds"], timed["wins"], timed["place"], strict=True):
        ax.text(seconds, wins, place, color="white", size=6.5, ha="center", va="center_baseline")
    ax.text(1.03, 1, "\n".join(names), size=canvas.SMALL, va="top", transform=ax.transAxes)
    ax.set(xscale="log", xlabel="seconds a run", ylabel="wins")
    if len(timed):  # A narrow axis would make the noise of timing look like a difference.
        ax.set_xlim(timed["seconds"].min() / 1.5, timed["seconds"].max() * 1.5)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def spread(scores: Scores) -> Figure:
    pipelines = scores.leaderboard().index[:MOST_PIPELINES]
    by_seed = scores.table.groupby(["pipeline", "seed"])[list(scores.metrics)].mean().loc[pipelines]
    rows = pipelines.get_indexer(by_seed.index.get_level_values("pipeline"))
    height = ROW_INCHES * len(pipelines) + 0.8
    width = max(2.4, 7.2 / len(scores.metrics))
    figure, axes = canvas.panels(
        len(scores.metrics), width, height, 4, canvas.inches_for(pipelines)
    )
    for ax, (label, task) in zip(axes, scores.metrics.items(), strict=True):
        means = by_seed[label].groupby("pipeline").mean()[pipelines]
        ax.scatter(by_seed[label], rows, s=14, color=BLUE, alpha=0.5, linewidths=0)
        ax.scatter(means, range(len(pipelines)), s=70, marker="|", color=canvas.INK)
        canvas.name_rows(ax, pipelines)
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())  # type: ignore[union-attr]
        ax.grid(axis="y", color=canvas.FAINT, linewidth=0.5)
        ax.set_axisbelow(True)
        ax.locator_params("x", nbins=3)
        canvas.title(ax, f"{label} {'↑' if task.method.higher_is_better else '↓'}")
    return figure


def by_dataset(wins: pd.DataFrame) -> Axes:
    return canvas.heatmap(wins.head(MOST_PIPELINES), None, "wins")
