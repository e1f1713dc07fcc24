"""The pipelines of a suite: from its `[pipeline.NAME]` tables to what is run."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

import attrs

from fatekit.declare import files
from fatekit.declare.overrides import assign
from fatekit.declare.plan import Binder, Task
from fatekit.declare.steps import as_tables
from fatekit.pipeline import Pipeline
from fatekit.registry import Registry
from fatekit.running.executor import identity
from fatekit.running.schedule import check_files
from fatekit_spec import OptionError, unknown
from fatekit_spec.codec import fingerprint

from . import grids
from .hints import with_stand_ins
from .keys import PipelineKeys, configured, split_off


@attrs.frozen(eq=False, slots=False)
class Entrant:
    """A pipeline at one point of its grid."""

    table: str
    point: grids.Point
    keys: PipelineKeys

    document: dict[str, Any]
    """The tables of the pipeline, which may hold hints."""

    registry: Registry

    has_variations: bool = False
    varies: "Entrant | None" = None
    """The entrant that this one differs from in one key of `vary`."""

    @property
    def name(self) -> str:
        return grids.label(self.table, self.point)

    @cached_property
    def obstacle(self) -> str:
        """Why one of its plugins cannot run here. That is no fault: its runs are skipped."""
        for slot, content in self.document.items():
            for step in content if isinstance(content, list) else [content]:
                use = step.get("use") if isinstance(step, dict) else None
                for entry in self.registry.matching(slot, str(use)):
                    if entry.unavailable:
                        return f"The {slot} {use!r} is unavailable. {entry.unavailable}"
        return ""

    def __attrs_post_init__(self) -> None:
        if not self.obstacle:
            Pipeline.from_dict(with_stand_ins(self.document), registry=self.registry)
            for task in self._tasks():
                check_files(task)

    def _tasks(self) -> list[Task]:
        plan = Binder(self.registry).plan(with_stand_ins(self.document))
        return [task for tasks in plan.tasks.values() for task in tasks]

    @cached_property
    def key(self) -> str:
        """Changes with the options, and with the code and the files behind them."""
        if self.obstacle:
            return fingerprint(self.obstacle)
        parts = [self.document, self.keys.pooled, self.keys.keep_terminal]
        return fingerprint([*parts, *map(identity, self._tasks())])


@attrs.frozen
class _Declared:
    """What a table says, together with the tables that it is `from`."""

    start: dict[str, Any]
    changes: tuple[dict[str, Any], ...] = ()
    own: dict[str, Any] = attrs.Factory(dict)
    """The keys of the harness."""


def read_entrants(
    tables: Mapping[str, dict[str, Any]], datasets: Collection[str], binder: Binder
) -> list[Entrant]:
    """Return an entrant for each table and point of its grid; faults go to the binder."""
    above: dict[str, _Declared] = {}
    entrants: list[Entrant] = []
    for name, table in tables.items():
        with binder.faults.at("pipeline", name):
            above[name] = declared = _declared(dict(table), above)
            own, _ = split_off(PipelineKeys, declared.own)
            (keys,) = configured(binder, [PipelineKeys], own, ("pipeline", name)) or [None]
            for dataset in (keys and keys.datasets) or ():
                if dataset not in datasets:
                    raise OptionError(unknown("data set", dataset, datasets))
            entrants += _variants(name, declared, keys or PipelineKeys(), binder.registry)
    return entrants


def _declared(table: dict[str, Any], above: Mapping[str, _Declared]) -> _Declared:
    source = str(table.pop("from", ""))
    if source in above:
        parent = above[source]
    elif not source:
        parent = _Declared({})
    else:
        try:
            parent = _Declared(files.parse(files.find_file(source)))
        except OptionError as error:
            raise OptionError(f"{error} from can also name an earlier pipeline.") from None
    own, changes = split_off(PipelineKeys, table)
    own |= {key: changes.pop(key) for key in ("grid", "vary") if key in changes}
    return _Declared(parent.start, (*parent.changes, grids.dotted(changes)), parent.own | own)


def _variants(
    name: str, declared: _Declared, keys: PipelineKeys, registry: Registry
) -> Iterator[Entrant]:
    def entrant(point: grids.Point, **relations: Any) -> Entrant:
        document = dict(declared.start)
        for key, value in (item for step in (*declared.changes, point) for item in step.items()):
            assign(document := _as_tables(document), key, value)
        return Entrant(name, point, keys, _as_tables(document), registry, **relations)

    variations = list(grids.one_at_a_time(declared.own.get("vary", {})))
    for point in grids.combinations(declared.own.get("grid", {})):
        yield (base := entrant(point, has_variations=bool(variations)))
        yield from (entrant(point | variation, varies=base) for variation in variations)


def _as_tables(document: Mapping[str, Any]) -> dict[str, Any]:
    return {key: as_tables(key, value) for key, value in document.items()}
