"""The results of a suite, and the ranking that follows from them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fatekit.declare.plan import Task
from fatekit.storage.atomic import replacing
from fatekit.storage.tables import write_csv
from fatekit_spec import Array

from . import grids
from .isolation import Ending
from .jobs import COSTS, Job

RUN_COLUMNS = ("dataset", "pipeline", "seed", "status", "reason")


@attrs.frozen(eq=False, repr=False)
class Scores:
    """What a suite found."""

    table: pd.DataFrame
    """A row for each run: who, how it ended, its scores and costs, and its point of the grids."""

    metrics: dict[str, Task]
    """Those that scored some run, by their columns."""

    name: str = "suite"
    description: str = ""

    unscored: tuple[str, ...] = ()
    """The metrics that scored no run."""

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
        unscored = tuple(label for label in jobs[0].metrics if label not in metrics)
        return cls(pd.concat(parts, axis=1), metrics, name, description, unscored)

    @property
    def columns(self) -> list[str]:
        """Those with scores and costs."""
        return list(dict.fromkeys([*self.metrics, *COSTS]))

    def wins(self) -> pd.Series:
        """Return for each run the share of its rivals that it beats, averaged over the metrics.

        Its rivals are the other pipelines on the same data set and seed, and a tie counts half.
        A run with no score loses to all. A metric that scored none of them is left out.
        """
        contests = self.table.groupby(["dataset", "seed"])
        shares = {
            label: contests[label].transform(_shares_beaten, task)
            for label, task in self.metrics.items()
            if task.keys.ranked
        }
        mean = pd.DataFrame(shares, self.table.index, dtype=float).mean(axis=1)
        return mean.where(self.table["status"] == "ok", 0)

    def by_dataset(self) -> pd.DataFrame:
        """Return the means over the seeds, with a row for each data set and pipeline."""
        groups = self.table.assign(wins=self.wins()).groupby(["dataset", "pipeline"], sort=False)
        return groups[["wins", *self.columns]].mean()

    def leaderboard(self) -> pd.DataFrame:
        """Return a row for each pipeline, the best first. Every data set has the same weight."""
        board = self.by_dataset().groupby("pipeline", sort=False).mean()
        runs = (self.table["status"] == "ok").groupby(self.table["pipeline"])
        board.insert(1, "finished", runs.sum().astype(str) + "/" + runs.size().astype(str))
        return board.sort_values("wins", ascending=False, kind="stable")

    def problems(self) -> pd.DataFrame:
        """Return each reason why a pipeline lacks scores, with the number of such runs."""
        troubled = self.table[self.table["reason"] != ""]
        counts = troubled.groupby(["pipeline", "status", "reason"], sort=False).size()
        return counts.reset_index(name="runs")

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


def _shares_beaten(scores: pd.Series, metric: Task) -> Array:
    if len(scores) < 2 or scores.isna().all():
        return np.full(len(scores), np.nan)
    merits = (scores if metric.method.higher_is_better else -scores).fillna(-np.inf).to_numpy()
    ordered, tolerance = np.sort(merits), metric.keys.tolerance
    worse = ordered.searchsorted(merits - tolerance)
    tied = ordered.searchsorted(merits + tolerance, side="right") - worse - 1
    return np.where(scores.isna(), 0, (worse + tied / 2) / (len(scores) - 1))


def _point_of(job: Job) -> dict[str, Any]:
    values = {f"dataset.{key}": value for key, value in job.recipe.point.items()}
    values |= {f"pipeline.{key}": value for key, value in job.entrant.point.items()}
    return {k: grids.spelt(v) if isinstance(v, list | dict) else v for k, v in values.items()}
