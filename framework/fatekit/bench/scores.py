"""The results of a suite, and the ranking that follows from them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import pandas as pd

from fatekit.declare.plan import Task
from fatekit.storage.atomic import replacing
from fatekit.storage.tables import write_csv

from . import grids
from .isolation import Ending
from .jobs import COSTS, Job

RUN_COLUMNS = ("dataset", "pipeline", "seed", "status", "reason")

DECIMALS = 3
"""Scores that agree this far are tied."""


@attrs.frozen(eq=False, repr=False)
class Scores:
    """What a suite found."""

    table: pd.DataFrame
    """A row for each run: who, how it ended, its scores and costs, and its point of the grids."""

    metrics: dict[str, Task]
    """Those that scored some run, by their columns."""

    name: str = "suite"
    description: str = ""

    @classmethod
    def of(
        cls, jobs: Sequence[Job], endings: Sequence[Ending], name: str, description: str
    ) -> Self:
        scores = pd.DataFrame([ending.value or {} for ending in endings], dtype=float)
        given = scores.dropna(axis=1, how="all").columns
        metrics = {label: task for label, task in jobs[0].metrics.items() if label in given}
        runs = [
            (job.recipe.name, job.entrant.name, job.seed, ending.status, ending.reason)
            for job, ending in zip(jobs, endings, strict=True)
        ]
        parts = [
            pd.DataFrame(runs, columns=list(RUN_COLUMNS)),
            scores.reindex(columns=list(dict.fromkeys([*metrics, *COSTS]))),
            pd.DataFrame([_point_of(job) for job in jobs]),
        ]
        return cls(pd.concat(parts, axis=1), metrics, name, description)

    @property
    def columns(self) -> list[str]:
        """Those with scores and costs."""
        return list(dict.fromkeys([*self.metrics, *COSTS]))

    @property
    def ranked(self) -> list[str]:
        return [label for label, task in self.metrics.items() if task.keys.ranked]

    def wins(self) -> pd.Series:
        """Return for each run the share of its rivals that it beats, averaged over the metrics.

        Its rivals are the other pipelines on the same data set and seed, and a tie counts half.
        A run with no score loses to all. A metric that scored none of them is left out.
        """
        table = self.table
        signs = [1 if self.metrics[label].method.higher_is_better else -1 for label in self.ranked]
        scores = table[self.ranked].round(DECIMALS) * signs
        contests = scores.groupby([table["dataset"], table["seed"]])
        size = table.groupby(["dataset", "seed"])["status"].transform("size")
        scored = contests.transform("count")
        beaten = (contests.rank() - 1 - scored).add(size, axis=0)
        shares = beaten.div(size - 1, axis=0).where(scores.notna(), 0).where(scored > 0)
        return shares.mean(axis=1).where(table["status"] == "ok", 0)

    def leaderboard(self) -> pd.DataFrame:
        """Return a row for each pipeline, the best first. Every data set has the same weight."""
        columns = ["wins", *self.columns]
        table = self.table.assign(wins=self.wins(), finished=self.table["status"] == "ok")
        by_dataset = table.groupby(["pipeline", "dataset"], sort=False)[columns].mean()
        board = by_dataset.groupby("pipeline", sort=False).mean()
        counts = table.groupby("pipeline")["finished"].agg(["sum", "size"]).astype(str)
        board.insert(1, "finished", counts["sum"] + "/" + counts["size"])
        return board.sort_values("wins", ascending=False, kind="stable")

    def save(self, folder: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write results.csv and report.html."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        with replacing(Path(folder, "results.csv")) as partial:
            write_csv(self.table, partial)
        if report:
            from .report import write_report

            with replacing(Path(folder, "report.html")) as partial:
                write_report(self, partial)

    def __repr__(self) -> str:
        board = self.leaderboard().rename_axis(None)
        return board.to_string(float_format="{:.3f}".format, na_rep="-")

    def _repr_html_(self) -> str:
        return self.leaderboard().to_html(float_format="{:.3f}".format, na_rep="")


def _point_of(job: Job) -> dict[str, Any]:
    values = {f"dataset.{key}": value for key, value in job.recipe.point.items()}
    values |= {f"pipeline.{key}": value for key, value in job.entrant.point.items()}
    return {k: grids.spelt(v) if isinstance(v, list | dict) else v for k, v in values.items()}
