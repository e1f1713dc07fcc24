"""A suite: which pipelines run on which data sets, and how they are scored."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import attrs

from fatekit.declare import files
from fatekit.declare.faults import PipelineError
from fatekit.declare.overrides import assign
from fatekit.declare.plan import Binder, Task
from fatekit.registry import Registry, installed
from fatekit_spec import OptionError, unknown
from fatekit_spec.values import plain

from .entrants import Entrant, read_entrants
from .isolation import Limits
from .jobs import COSTS, Job
from .keys import MetricKeys, Settings, configured
from .recipes import Recipe, plugin_task, read_recipes
from .scores import RUN_COLUMNS, Scores
from .session import run_jobs

BUILT_IN = Path(__file__).with_name("suites")
MAX_RUNS = 100_000

OWN_DATA = "data"
"""The data set that the user's file takes the place of."""


class SuiteError(PipelineError):
    """A suite has faults."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def find_suite(source: str | os.PathLike[str]) -> Path:
    if source in built_in_names():
        return BUILT_IN / f"{source}.toml"
    if not Path(source).is_file():
        raise OptionError(unknown("file or built-in suite", source, built_in_names()))
    return Path(source)


@attrs.frozen(eq=False, repr=False)
class Suite:
    """Data sets x pipelines x seeds, checked as a whole when it is made."""

    name: str
    settings: Settings
    recipes: list[Recipe]
    entrants: list[Entrant]
    metrics: dict[str, Task]

    def __attrs_post_init__(self) -> None:
        size = sum(self._seeds(recipe) for recipe, _ in self._pairings())
        if not 0 < size <= MAX_RUNS:
            raise OptionError(f"The suite has {size:,} runs; it needs from 1 to {MAX_RUNS:,}.")
        for job in self.jobs():
            if job.entrant.keys.keep_terminal and job.baseline is None:
                raise OptionError(
                    f"pipeline.{job.entrant.table}: keep_terminal needs a baseline. Add vary, or "
                    f"set compare_with_source in dataset.{job.recipe.table}."
                )

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str],
        changes: Mapping[str, Any] | None = None,
        *,
        data: str | os.PathLike[str] | None = None,
        registry: Registry | None = None,
    ) -> Self:
        """Read a built-in suite by name, or a TOML file.

        The file `data` takes the place of the data set called `data`. Then `changes` are applied:
        dotted keys such as `"seeds"` or `"dataset.data.clusters"`.
        """
        path = find_suite(source)
        document = files.parse(path)
        if data is not None:
            _replace_data(document, data)
        for key, value in (changes or {}).items():
            assign(document, key, value)
        try:
            return cls.from_dict(document, name=path.stem, registry=registry)
        except PipelineError as error:
            if path.parent == BUILT_IN:
                raise
            text = files.read_text(path)
            lines = {fault: files.line_of(fault.place, text) or 1 for fault in error.faults}
            ordered = sorted(lines, key=lines.__getitem__)
            raise SuiteError(attrs.evolve(f, line=f"{path}:{lines[f]}") for f in ordered) from None

    @classmethod
    def from_dict(
        cls, document: Mapping[str, Any], *, name: str = "suite", registry: Registry | None = None
    ) -> Self:
        """Make a suite from the tables that its file would have."""
        binder, top = Binder(registry or installed()), plain(document)
        datasets, pipelines = (_named_tables(top, kind, binder) for kind in ("dataset", "pipeline"))
        recipes = read_recipes(datasets, binder)
        entrants = read_entrants(pipelines, datasets, binder)
        metrics = _read_metrics(top.pop("metrics", None), binder)
        tables = ["dataset", "pipeline", "metrics"]
        (settings,) = configured(binder, [Settings], top, (), tables) or [Settings()]
        if binder.faults:
            raise SuiteError(binder.faults)
        return cls(name, settings, [r for r in recipes if r.keys.run], entrants, metrics)

    def run(
        self,
        folder: str | os.PathLike[str],
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        report: bool = True,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Scores:
        """Run what `folder` does not hold yet, and write results.csv and report.html there.

        Args:
            folder: Where to write. An interrupted suite resumes from it.
            workers: How many runs go at a time on this machine; by default, all that have a core.
            scheduler: The address of a Dask scheduler, to run there instead.
            report: Whether to write report.html.
            progress: Takes the share of the runs that are done.
        """
        jobs = self.jobs()
        endings = run_jobs(jobs, Path(folder), workers, scheduler, progress)
        scores = Scores.of(jobs, endings, self.name, self.settings.description)
        scores.save(folder, report=report)
        return scores

    def jobs(self) -> list[Job]:
        """Return the runs, in the order of the results."""
        return [
            self._job(recipe, entrant, seed)
            for recipe, entrant in self._pairings()
            for seed in range(self._seeds(recipe))
        ]

    def _seeds(self, recipe: Recipe) -> int:
        return recipe.keys.seeds or self.settings.seeds

    def _pairings(self) -> Iterator[tuple[Recipe, Entrant]]:
        for recipe in self.recipes:
            for entrant in self.entrants:
                is_entered = recipe.table in (entrant.keys.datasets or [recipe.table])
                is_second_change = entrant.varies and recipe.keys.compare_with_source
                if is_entered and not is_second_change:
                    yield recipe, entrant

    def _job(self, recipe: Recipe, entrant: Entrant, seed: int) -> Job:
        limits = Limits(self.settings.max_seconds, self.settings.max_memory)
        job = Job(recipe, entrant, seed, self.metrics, limits, self.settings.threads)
        if recipe.keys.compare_with_source:
            return attrs.evolve(job, baseline=attrs.evolve(job, recipe=recipe.sources[0]))
        if entrant.varies or entrant.has_variations:
            return attrs.evolve(job, baseline=attrs.evolve(job, entrant=entrant.varies or entrant))
        return job

    def __repr__(self) -> str:
        return f"Suite({self.name!r}, {len(self.jobs())} runs)"


def _replace_data(document: dict[str, Any], path: str | os.PathLike[str]) -> None:
    tables = document.get("dataset")
    if not (isinstance(tables, dict) and isinstance(tables.get(OWN_DATA), dict)):
        raise OptionError(f"The suite has no [dataset.{OWN_DATA}] for your file to replace.")
    kept = {key: value for key, value in tables[OWN_DATA].items() if key in ("run", "seeds")}
    tables[OWN_DATA] = {"use": "file", "path": path} | kept


def _named_tables(top: dict[str, Any], kind: str, binder: Binder) -> dict[str, dict[str, Any]]:
    tables = top.pop(kind, None)
    if tables and isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values()):
        return tables
    binder.fault((kind,), f"A suite needs one or more tables headed [{kind}.NAME].")
    return {}


def _read_metrics(listed: Any, binder: Binder) -> dict[str, Task]:
    if listed is None:
        entries = binder.registry.of_kind("metric")
        listed = [e.cls for e in entries if not e.unavailable and e.cls.name not in COSTS]
    if listed == []:
        binder.fault(("metrics",), "List at least one, or leave the key out to use all.")
    metrics: dict[str, Task] = {}
    for position, item in enumerate(listed if isinstance(listed, list) else [listed]):
        with binder.faults.at(*(place := ("metrics", position))):
            table = item if isinstance(item, dict) else {"use": item}
            if task := plugin_task("metric", MetricKeys, table, place, binder):
                if (label := task.keys.label or task.name) in (*metrics, *RUN_COLUMNS):
                    raise OptionError(f"There is a column {label!r} already. Set another label.")
                metrics[label] = task
    return metrics
