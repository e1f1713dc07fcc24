"""The page that shows a suite's results."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fatekit.report.blocks import Block, Caution, Finding, Plot, Table, Text, counted, listing
from fatekit.report.page import Section, write_page

from . import plots
from .scores import Scores

MEANINGS = {
    "wins": "the share of the other pipelines that it beats, over data sets, seeds and metrics",
    "finished": "the runs that gave a result",
    "seconds": "the time of its steps, shared ones included",
    "peak_memory": "in GiB",
}


def write_report(scores: Scores, path: Path) -> None:
    parts = {"Leaderboard": _leaderboard, "Seeds": _seeds, "Data sets": _datasets, "Runs": _runs}
    sections = [Section(title, list(blocks(scores))) for title, blocks in parts.items()]
    write_page(path, f"Benchmark: {scores.name}", [s for s in sections if s.blocks])


def _leaderboard(scores: Scores) -> Iterator[Block]:
    board = scores.leaderboard()
    best = board["wins"].max()
    if best > 0:
        leaders = listing(board.index[board["wins"] == best])
        yield Finding(f"First is {leaders}, with {best:.0%} of the comparisons won.")
    yield Text(scores.description)
    yield Table(
        "Pipelines, the best first",
        "Scores are means of the finished runs. A run with no score loses all its comparisons.",
        board.round(3).reset_index(),
        meanings=MEANINGS | {label: _meaning(scores, label) for label in scores.metrics},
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
    table = scores.table.assign(wins=scores.wins())
    if table["dataset"].nunique() > 1 and scores.metrics:
        means = table.groupby(["dataset", "pipeline"], sort=False)[["wins", *scores.metrics]].mean()
        if (wins := means["wins"].unstack("dataset", sort=False)).any(axis=None):
            draw = partial(plots.by_dataset, wins.loc[scores.leaderboard().index])
            yield Plot("Wins on each data set", "Where a pipeline is strong, and where not.", draw)
        yield Table(
            "Scores on each data set",
            "Means over the seeds.",
            means.round(3).reset_index(),
            filters=("dataset", "pipeline"),
        )


def _runs(scores: Scores) -> Iterator[Block]:
    table = scores.table
    counts = table["status"].str.replace("_", " ").value_counts()
    endings = listing(f"{count:,} {status}" for status, count in counts.items())
    yield Finding(f"{counted(len(table), 'run')}: {endings}.")
    troubled = table[table["reason"] != ""]
    if len(troubled):
        yield Caution(f"Runs of {listing(troubled['pipeline'].unique())} lack scores.")
        reasons = troubled.groupby(["pipeline", "status", "reason"], sort=False)["dataset"]
        summary = reasons.agg(runs="size", datasets=lambda names: listing(names.unique(), 3))
        yield Table("Why scores are missing", "", summary.reset_index())
    yield Table(
        "Every run",
        "As in results.csv.",
        table[["dataset", "pipeline", "seed", "status", *scores.columns]],
        filters=("dataset", "pipeline", "status"),
    )
