"""The data sets of a suite: from its `[dataset.NAME]` tables to samples."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import attrs

import fatekit_spec as spec
from fatekit.declare.faults import Place
from fatekit.declare.plan import Binder, Task
from fatekit.running.calls import call
from fatekit.running.contexts import context, generator
from fatekit.running.executor import identity
from fatekit_spec.codec import fingerprint

from . import grids
from .keys import DatasetKeys, configured


@attrs.frozen(eq=False, slots=False)
class Recipe:
    """How to make one data set: a plugin at one point of its grid, and what it starts from."""

    table: str
    point: grids.Point
    task: Task
    sources: tuple["Recipe", ...]

    @property
    def name(self) -> str:
        return grids.label(self.table, self.point)

    @property
    def keys(self) -> DatasetKeys:
        keys: DatasetKeys = self.task.keys
        return keys

    @cached_property
    def key(self) -> str:
        """Changes with anything that the samples depend on, other than the seed."""
        paths = [Path(path) for path in _files_of(self.keys).values()]
        files = [f for path in paths for f in (path, *sorted(path.rglob("*"))) if f.is_file()]
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return fingerprint([self.table, identity(self.task), stamps, [s.key for s in self.sources]])

    def make(self, seed: int) -> spec.Sample:
        """The points of a grid draw the same random numbers, so that only the option differs."""
        parts = [source.make(seed) for source in self.sources]
        if self.keys.path:
            parts.append(_read(self.keys))
        rng = generator(seed, f"dataset.{self.table}")
        sample: spec.Sample = call(self.task, _joined(parts), context=context(rng=rng))
        return sample


def _files_of(keys: DatasetKeys) -> dict[str, str]:
    return {key: path for key in ("path", "annotations", "merge") if (path := getattr(keys, key))}


def _read(keys: DatasetKeys) -> spec.Sample:
    from fatekit.io import read_data

    assert keys.path is not None
    adata = read_data(keys.path, annotations=keys.annotations, merge=keys.merge)
    adata.obs_names_make_unique()
    return spec.Sample((adata,), spec.Truth((spec.InputTruth(),)))


def _joined(parts: list[spec.Sample]) -> spec.Sample | None:
    if len(parts) < 2:
        return next(iter(parts), None)
    truth = spec.Truth(tuple(truth for part in parts for truth in part.truth.inputs))
    return spec.Sample(tuple(adata for part in parts for adata in part.inputs), truth)


def read_recipes(tables: Mapping[str, dict[str, Any]], binder: Binder) -> list[Recipe]:
    """Return a recipe for each table and point of its grid; faults go to the binder."""
    recipes: dict[str, list[Recipe]] = {}
    for name, table in tables.items():
        variants: list[Recipe] = []
        with binder.faults.at("dataset", name):
            variants += _variants(name, dict(table), recipes, binder)
        recipes[name] = variants
    return [recipe for variants in recipes.values() for recipe in variants]


def _variants(
    name: str, table: dict[str, Any], above: Mapping[str, list[Recipe]], binder: Binder
) -> Iterator[Recipe]:
    named = table.pop("from", [])
    sources = [str(source) for source in (named if isinstance(named, list) else [named])]
    for source in sources:
        if source not in above:
            raise spec.OptionError(spec.unknown("earlier data set", source, above))
    for point in grids.combinations(table.pop("grid", {})):
        task = plugin_task("dataset", DatasetKeys, table | point, ("dataset", name), binder)
        if task is None:
            continue
        task = attrs.evolve(task, keys=_checked(task.keys, len(sources)))
        for chosen in product(*(above[source] for source in sources)):
            inherited = {f"{s.table}.{k}": value for s in chosen for k, value in s.point.items()}
            yield Recipe(name, inherited | point, task, chosen)


def _checked(keys: DatasetKeys, sources: int) -> DatasetKeys:
    """Return the keys with absolute paths, since a worker may have another working directory."""
    files = _files_of(keys)
    if keys.compare_with_source and sources != 1:
        raise spec.OptionError("compare_with_source needs from to name one data set.")
    if files and (sources or not keys.path):
        raise spec.OptionError("Set either from, or path with any annotations and merge.")
    for path in files.values():
        if not Path(path).exists():
            raise spec.DataError(f"There is no {path}. Paths are relative to {Path.cwd()}.")
    absolute: dict[str, Any] = {key: str(Path(path).resolve()) for key, path in files.items()}
    return attrs.evolve(keys, **absolute)


def plugin_task(
    kind: str, keys: type, table: dict[str, Any], place: Place, binder: Binder
) -> Task | None:
    """Configure a dataset or a metric beside the harness's own keys."""
    options = dict(table)
    if not isinstance(use := options.pop("use", None), str | type):
        names = ", ".join(entry.cls.name for entry in binder.registry.of_kind(kind))
        raise spec.OptionError(f'Name the plugin, as in use = "NAME". Choose from {names}.')
    entry = binder.registry.find(kind, use)
    also_valid = ["from", "grid"] if kind == "dataset" else []
    instances = configured(binder, [entry.cls, keys], options, place, also_valid)
    return Task(kind, instances[0], instances[1], entry) if instances else None
