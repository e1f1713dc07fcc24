"""From a pipeline's tables to configured plugins and analyses, with every fault found."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import attrs

from fatekit.registry import Entry, Registry
from fatekit_spec import OptionError, unknown
from fatekit_spec.values import convert, options_of, takes_list, values_of

from .faults import Fault, Faults, Place
from .files import PRESETS, parse
from .slots import (
    ANALYSES,
    KEYS,
    PLUGIN_SLOTS,
    PREREQUISITES,
    SETTINGS,
    SHARED_BY_INPUTS,
    NoKeys,
    Settings,
    analysis_class,
)


@cache
def defaults() -> dict[str, Any]:
    return parse(PRESETS / "_defaults.toml")


@attrs.frozen
class Task:
    """A configured plugin or analysis."""

    kind: str
    method: Any
    keys: Any = attrs.Factory(NoKeys)
    entry: Entry | None = None

    @property
    def name(self) -> str:
        return str(self.method.name)

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name!r}" if self.entry else self.kind

    def table(self, registry: Registry) -> dict[str, Any]:
        """Return the task as a pipeline file would hold it, with every default written out."""
        use = {"use": registry.spelling(self.entry)} if self.entry else {}
        return use | values_of(self.keys, self.method)


@attrs.frozen
class Plan:
    """A pipeline as it applies to one input."""

    settings: Settings
    tasks: Mapping[str, tuple[Task, ...]]

    def all(self, kind: str) -> tuple[Task, ...]:
        return self.tasks.get(kind, ())

    def get(self, kind: str) -> Task | None:
        return next(iter(self.all(kind)), None)

    def __getitem__(self, kind: str) -> Task:
        return self.tasks[kind][0]


@attrs.define
class Binder:
    """Configures the tables of a pipeline for the input at `position`."""

    registry: Registry
    position: int = 0
    faults: Faults = attrs.Factory(Faults)
    list_lengths: dict[Place, int] = attrs.Factory(dict)
    """Where a list gives one value for each input, and how many it has."""

    def plan(self, document: Mapping[str, Any]) -> Plan:
        if not document.keys() - SETTINGS:
            self.fault(
                (), "The pipeline has nothing to run. `fatekit show fates` prints an example."
            )
        document = with_implied_tables(document)
        tables = [*PLUGIN_SLOTS, *ANALYSES]
        top = {key: value for key, value in document.items() if key not in tables}
        (settings,) = self.configure([Settings], top, (), also_valid=tables) or (Settings(),)
        tasks = {slot: self._slot(slot, document[slot]) for slot in tables if slot in document}
        for slot, prerequisite in PREREQUISITES.items():
            if slot in document and not document.get(prerequisite):
                self.fault((slot,), f"This needs a step in the slot {prerequisite}; add one.")
        self._check_kernels(tasks.get("kernel", ()))
        return Plan(settings, tasks)

    def task(self, slot: str, table: Any, place: Place) -> Task | None:
        if not isinstance(table, dict):
            self.fault(place, f"This must be a table of options, not {table!r:.80}.")
        elif slot in ANALYSES:
            configured = self.configure([analysis_class(slot)], table, place)
            return Task(slot, *configured) if configured else None
        elif entry := self._entry(slot, table, place):
            options = {key: value for key, value in table.items() if key != "use"}
            keys = PLUGIN_SLOTS[slot].keys if slot in PLUGIN_SLOTS else NoKeys
            if taken := options_of(entry.cls).keys() & {"use", *options_of(keys)}:
                self.fault(
                    place,
                    f"{entry.cls.__name__} has an option {min(taken)!r}, which is a key of every "
                    f"{slot}. Its author must rename it.",
                )
            elif configured := self.configure([entry.cls, keys], options, place):
                return Task(slot, configured[0], configured[1], entry)
        return None

    def _slot(self, slot: str, content: Any) -> tuple[Task, ...]:
        if slot in PLUGIN_SLOTS and PLUGIN_SLOTS[slot].is_list:
            tasks = [self.task(slot, table, (slot, i)) for i, table in enumerate(content)]
        else:
            tasks = [self.task(slot, content, (slot,))]
        return tuple(task for task in tasks if task)

    def _entry(self, slot: str, table: dict[str, Any], place: Place) -> Entry | None:
        with self.faults.at(*place, "use"):
            if not isinstance(table.get("use"), str | type):
                names = ", ".join(entry.cls.name for entry in self.registry.of_kind(slot))
                raise OptionError(f'Name the plugin, as in use = "NAME". Choose from {names}.')
            return self.registry.find(slot, table["use"])
        return None

    def configure(
        self,
        classes: list[type],
        table: dict[str, Any],
        place: Place,
        also_valid: list[str] | None = None,
    ) -> list[Any] | None:
        """Share the keys of a table among attrs classes, and return an instance of each."""
        earlier_faults = len(self.faults)
        fields = {key: field for cls in classes for key, field in options_of(cls).items()}
        values = {}
        for key, value in table.items():
            with self.faults.at(*place, key):
                if key not in fields and key in SETTINGS and place and place[0] in KEYS:
                    raise OptionError(f"{key} belongs at the top, above the first [table].")
                if key not in fields:
                    raise OptionError(unknown("key", key, [*fields, *(also_valid or [])]))
                values[key] = convert(self._own(value, fields[key], (*place, key)), fields[key])
        for key, field in fields.items():
            if field.default is attrs.NOTHING and key not in table:
                self.fault(place, f"The option {key} is required. {field.metadata.get('doc', '')}")
        if len(self.faults) == earlier_faults:
            try:
                return [
                    cls(**{key: values[key] for key in options_of(cls) if key in values})
                    for cls in classes
                ]
            except (ValueError, TypeError) as error:  # attrs' own validators raise these
                self.fault(place, str(error.args[0] if error.args else error))
        return None

    def _own(self, value: Any, field: "attrs.Attribute[Any]", place: Place) -> Any:
        """Return this input's item, where a scalar option was given a list."""
        is_scalar = field.type is not None and not takes_list(field.type)
        if isinstance(value, list) and value and is_scalar and place[0] not in SHARED_BY_INPUTS:
            self.list_lengths[place] = len(value)
            return value[min(self.position, len(value) - 1)]
        return value

    def _check_kernels(self, kernels: tuple[Task, ...]) -> None:
        if kernels and not any(task.keys.weight for task in kernels):
            self.fault(("kernel",), "Every weight is 0; give one kernel a positive weight.")
        directions = {task.method.backward for task in kernels if hasattr(task.method, "backward")}
        if len(directions) > 1:
            self.fault(("kernel",), "Forward and backward kernels cannot be added together.")

    def fault(self, place: Place, message: str) -> None:
        self.faults.append(Fault(place, message))


def with_implied_tables(document: Mapping[str, Any]) -> dict[str, Any]:
    """Add the default steps, and the analyses that the declared steps lead to."""
    implied: dict[str, Any] = {slot: defaults()[slot] for slot in ("preprocessor", "solver")}
    if "trend_fitter" in document:
        implied |= {"trends": {}, "pseudotime": {}}
    # Beside a trajectory builder, an estimator may be there only to find the root.
    wants_fates = "trajectory_builder" not in document or "trend_fitter" in document
    if "estimator" in document and wants_fates:
        implied |= {"fates": {}, "drivers": {}}
    if "estimator" in document and document.keys() & {"drivers", "uncertainty", "compare"}:
        implied["fates"] = {}
    if "estimator" in document and "compare" in document:
        implied["pseudotime"] = {}
    if document.get("aligner"):
        implied["alignment"] = {}
    complete = implied | dict(document)
    for slot in ("solver", "pseudotime"):
        if isinstance(complete.get(slot), dict):
            complete[slot] = defaults()[slot] | complete[slot]
    return complete


def single_task(kind: str, table: dict[str, Any], registry: Registry) -> Task:
    """Configure one plugin of any kind, or one analysis, outside a pipeline."""
    binder = Binder(registry)
    task = binder.task(kind, table, (kind,))
    for place in binder.list_lengths:
        binder.fault(place, "A step by itself takes one value here, not a list.")
    binder.faults.raise_any()
    assert task is not None
    return task


def default_task(kind: str, registry: Registry) -> Task:
    return single_task(kind, defaults()[kind], registry)
