"""One row of a benchmark: a pipeline on a sample, and its scores."""

import math
from pathlib import Path
from typing import Any

import attrs
from anndata import AnnData

import fatekit_spec as spec
from fatekit.declare.plan import Task
from fatekit.numerics.compiled import limit_threads
from fatekit.pipeline import Pipeline
from fatekit.results import MultiResult, Result
from fatekit.running.calls import call
from fatekit.running.contexts import context, generator
from fatekit.running.inputs import Input
from fatekit.running.run import run
from fatekit.running.schedule import schedule
from fatekit_spec.codec import fingerprint

from . import hints, sharing
from .entrants import Entrant
from .isolation import Ending, Gauge, Limits
from .recipes import Recipe

COSTS = ("seconds", "peak_memory")
"""The columns that every run has, whether or not a metric ranks by them."""


@attrs.frozen(eq=False)
class Job:
    """All that a worker needs. Its three steps each run in a process of their own, in order."""

    recipe: Recipe
    entrant: Entrant
    seed: int
    metrics: dict[str, Task]
    limits: Limits
    threads: int
    baseline: "Job | None" = None

    @property
    def key(self) -> str:
        """Changes with anything that the run depends on."""
        own = [self.recipe.key, self.entrant.key, self.seed, self.threads, self.limits]
        return fingerprint([own, self.baseline and self.baseline.key])

    def make_sample(self, folder: Path, _: Gauge) -> Ending:
        """An error that the user can put right is the value: it ends the whole suite."""
        for job in filter(None, (self.baseline, self)):
            try:
                job._write_sample(folder)
            except (spec.DataError, spec.OptionError) as error:
                fault = spec.DataError(f"dataset.{job.recipe.table}: {error}")
                return Ending("failed", value=fault)
        return Ending("ok")

    def run_baseline(self, folder: Path, gauge: Gauge) -> Ending:
        """Store the baseline's outcome, for every job that is compared with it."""
        baseline = self.baseline
        assert baseline is not None

        def findings() -> spec.Outcome | None:
            outcome = baseline._outcome(folder, gauge, None)
            return None if isinstance(outcome, Ending) else outcome

        sharing.write_once(self._baseline_path(folder), findings)
        return Ending("ok")

    def run_and_score(self, folder: Path, gauge: Gauge) -> Ending:
        """The value holds the scores, by the labels of the metrics."""
        terminal = self._terminal_cells(folder) if self.entrant.keys.keep_terminal else None
        outcome = self._outcome(folder, gauge, terminal)
        if isinstance(outcome, Ending):
            return outcome
        scores: dict[str, Any] = {cost: getattr(outcome, cost) for cost in COSTS}
        # The steps that other runs computed count too.
        if breach := self.limits.breach(*scores.values()):
            return breach
        outcome = attrs.evolve(outcome, baseline=self._baseline(folder))
        truth, problems = self._sample(folder).truth, []
        for label, metric in self.metrics.items():
            gauge.restart()
            rng = generator(self.seed, f"metric.{metric.name}")
            try:
                score = call(metric, outcome, truth, context=context(rng=rng))
            except spec.FatekitError as error:
                problems.append(f"No {label}: {error}")
            else:
                scores[label] = None if score is None or math.isnan(score) else float(score)
        return Ending("ok", " ".join(problems), scores)

    def _outcome(
        self, folder: Path, gauge: Gauge, terminal: dict[str, list[str]] | None
    ) -> spec.Outcome | Ending:
        if self.entrant.obstacle:
            return Ending("skipped", self.entrant.obstacle)
        try:
            document = self.entrant.document | {"seed": self.seed}
            pipeline, data = hints.blinded(document, self.entrant.registry, self._sample(folder))
            if terminal is not None:
                pipeline = _with_terminal_cells(pipeline, terminal, data[0])
            inputs = [Input.of(adata) for adata in data]
            for plan, given in zip(pipeline.plans(len(inputs)), inputs, strict=True):
                schedule(plan, given.working_copy(plan.settings.cluster_key))
        except (spec.DataError, spec.OptionError) as error:
            return Ending("skipped", str(error))
        steps = sharing.SharedSteps(folder, gauge)
        gauge.restart()
        with limit_threads(self.threads):
            result = run(pipeline, inputs, cache=steps)
        return attrs.evolve(as_outcome(result), seconds=steps.seconds, peak_memory=steps.memory)

    def _sample_path(self, folder: Path) -> Path:
        return folder / f"{self.recipe.key}-{self.seed}.sample"

    def _write_sample(self, folder: Path) -> None:
        sharing.write_once(self._sample_path(folder), lambda: self.recipe.make(self.seed))

    def _sample(self, folder: Path) -> spec.Sample:
        sample: spec.Sample = sharing.read(self._sample_path(folder))
        return hints.pooled(sample) if self.entrant.keys.pooled else sample

    def _baseline_path(self, folder: Path) -> Path:
        return folder / f"{self.baseline and self.baseline.key}.baseline"

    def _baseline(self, folder: Path) -> spec.Outcome | None:
        path = self._baseline_path(folder)
        return sharing.read(path) if path.exists() else None

    def _terminal_cells(self, folder: Path) -> dict[str, list[str]]:
        baseline = self._baseline(folder)
        states = baseline.inputs[0].states if baseline else None
        if states is None:
            return {}
        return {name: list(states.labels.index[states.positions(name)]) for name in states.terminal}


def _with_terminal_cells(
    pipeline: Pipeline, terminal: dict[str, list[str]], adata: AnnData
) -> Pipeline:
    if not terminal:
        raise spec.DataError("The baseline run has no terminal states to keep.")
    left = {name: list(adata.obs_names.intersection(cells)) for name, cells in terminal.items()}
    return pipeline.set({"estimator.declare": left, "estimator.terminal": list(left)})


def as_outcome(whole: Result | MultiResult) -> spec.Outcome:
    """Return a result as metrics see it."""
    comparisons = whole.alignment.comparisons if whole.alignment else ()
    first_two = (c.alignment for c in comparisons if c.inputs == (0, 1))
    return spec.Outcome(tuple(map(_findings, whole.results)), alignment=next(first_two, None))


def _findings(result: Result) -> spec.InputOutcome:
    cells = result.data.obs_names
    return spec.InputOutcome(
        data=result.data,
        chain=result.chain,
        states=result.states,
        fates=None if result.fates is None else result.fates.loc[cells],
        pseudotime=None if result.pseudotime is None else result.pseudotime.loc[cells],
        trends=result.trends.lineages if result.trends else {},
        trajectory=result.trajectory,
    )
