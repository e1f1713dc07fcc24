"""The page that shows a suite's results."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from fatekit.report.blocks import Block, Caution, Finding, Plot, Table, Text, counted, listing
from fatekit.report.page import Section, write_page

from . import plots
from .scores import Scores

CLOSE = 0.03
"""A lead in wins that is too small to choose a method by."""

MEANINGS = {
    "wins": "the share of the other pipelines that it beats, over data sets, seeds and metrics",
    "finished": "the runs that gave a result",
    "seconds": "the time of its steps, shared ones included",
    "peak memory": "in GiB",
}


def write_report(scores: Scores, path: Path) -> None:
    parts = {"Leaderboard": _leaderboard, "Seeds": _seeds, "Data sets": _datasets, "Runs": _runs}
    sections = [Section(title, list(blocks(scores))) for title, blocks in parts.items()]
    write_page(path, f"Benchmark: {scores.name}", [s for s in sections if s.blocks])


def _leaderboard(scores: Scores) -> Iterator[Block]:
    board = scores.leaderboard()
    best = board["wins"].max()
    if best > 0:
        first, *close = board.index[board["wins"] >= best - CLOSE]
        runners_up = (
            f" Within {100 * CLOSE:.0f} points of it: {listing(close, 6)}." if close else ""
        )
        yield Finding(f"First is {first}, with {best:.0%} of the comparisons won.{runners_up}")
    if scores.metrics and scores.unscored:
        yield Caution(
            f"The ranking leaves out {listing(scores.unscored)}: no run has both the result and "
            "the truth to score. For your own file, declare what you know in its [dataset] table."
        )
    yield Text(scores.description)
    yield Table(
        "Pipelines, the best first",
        "Scores are means of the finished runs. A run with no score loses all its comparisons.",
        _for_reading(board.reset_index()),
        meanings=MEANINGS | {_spaced(label): _meaning(scores, label) for label in scores.metrics},
    )
    if best > 0:
        caption = "The line joins the pipelines that no other beats in both."
        yield Plot("Accuracy against time", caption, partial(plots.tradeoff, board))


def _meaning(scores: Scores, label: str) -> str:
    task = scores.metrics[label]
    assert task.entry is not None
    better = "higher" if task.method.higher_is_better else "lower"
    use = f"{better} wins" if task.keys.ranked else "not ranked"
    return f"{task.entry.summary.rstrip('.')} ({use})"


def _seeds(scores: Scores) -> Iterator[Block]:
    if scores.metrics:
        yield Plot(
            "Spread over seeds",
            "A dot is one seed, averaged over the data sets; the bar is their mean.",
            partial(plots.spread, scores),
        )
    if scores.table["seed"].nunique() == 1:
        yield Caution("There is one seed, so a small lead may be chance. Raise seeds to tell.")


def _datasets(scores: Scores) -> Iterator[Block]:
    datasets = scores.table["dataset"].unique()
    if len(datasets) < 2 or not scores.metrics:
        return
    means = scores.by_dataset().reset_index()
    wins = means.pivot(index="pipeline", columns="dataset", values="wins")
    if wins.any(axis=None):
        draw = partial(plots.by_dataset, wins.loc[scores.leaderboard().index, datasets])
        yield Plot("Wins on each data set", "Where a pipeline is strong, and where not.", draw)
    yield Table(
        "Scores on each data set",
        "Means over the seeds.",
        _for_reading(means),
        filters=("dataset", "pipeline"),
    )


def _runs(scores: Scores) -> Iterator[Block]:
    table = scores.table
    counts = table["status"].str.replace("_", " ").value_counts()
    endings = listing(f"{count:,} {status}" for status, count in counts.items())
    yield Finding(f"{counted(len(table), 'run')}: {endings}.")
    if len(problems := scores.problems()):
        yield Caution(f"Runs of {listing(problems['pipeline'].unique())} lack scores.")
        yield Table("Why scores are missing", "", problems)
    yield Table(
        "Every run",
        "As in results.csv.",
        _for_reading(table[["dataset", "pipeline", "seed", "status", *scores.columns]]),
        filters=("dataset", "pipeline", "status"),
    )


def _for_reading(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(3).rename(columns=_spaced)


def _spaced(name: str) -> str:
    """Let a long heading wrap."""
    return name.replace("_", " ")
