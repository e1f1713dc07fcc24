"""A pipeline: the same thing in Python, as a dict and as TOML."""

from __future__ import annotations

import html
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, overload

import attrs

from fatekit_spec import OptionError, unknown
from fatekit_spec.values import plain, values_of

from .declare import files
from .declare.faults import Fault, Faults, PipelineError
from .declare.overrides import assign
from .declare.plan import Binder, Plan
from .declare.slots import ANALYSES, KEYS, PLUGIN_SLOTS
from .declare.steps import as_tables
from .registry import Registry, installed

if TYPE_CHECKING:
    from anndata import AnnData

    from .results import MultiResult, Result
    from .running.cache import Store


class Pipeline:
    """The methods to run and their options, checked as a whole when it is made.

    Each keyword is a key or a table of a pipeline file: `cluster_key`, `seed`, a slot such as
    `kernel` or `estimator`, or an analysis such as `drivers`. A slot takes a step
    (`fk.kernel(...)`), a plugin's name, class or instance, or a dict.
    """

    def __init__(self, *, registry: Registry | None = None, **slots: Any) -> None:
        self._adopt(slots, registry, {})

    @classmethod
    def from_dict(
        cls,
        document: Mapping[str, Any],
        changes: Mapping[str, Any] | None = None,
        *,
        registry: Registry | None = None,
    ) -> Self:
        """Make a pipeline from tables, after applying `changes` as `set` does."""
        pipeline = cls.__new__(cls)
        pipeline._adopt(document, registry, changes or {})
        return pipeline

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str],
        changes: Mapping[str, Any] | None = None,
        *,
        registry: Registry | None = None,
    ) -> Self:
        """Read a preset by name, a TOML file, or the `run.json` of an earlier run."""
        if isinstance(source, Mapping):
            raise OptionError("Pipeline.load takes a name or a path. Use Pipeline.from_dict.")
        path = files.find_file(source)
        if path.suffix == ".json":
            from .running.record import Record

            return cls.from_dict(Record.load(path).pipeline, changes, registry=registry)
        try:
            return cls.from_dict(files.parse(path), changes, registry=registry)
        except PipelineError as error:
            if path.parent == files.PRESETS:
                raise
            text = files.read_text(path)
            lines = [(files.line_of(fault.place, text) or 0, fault) for fault in error.faults]
            raise PipelineError(
                attrs.evolve(fault, line=f"{path}:{line}" if line else "")
                for line, fault in sorted(lines, key=lambda pair: pair[0])
            ) from None

    def _adopt(
        self, document: Mapping[str, Any], registry: Registry | None, changes: Mapping[str, Any]
    ) -> None:
        self.registry = registry or installed()
        tables, faults = _as_document(document), Faults()
        for key, value in changes.items():
            with faults.at(key):
                if (slot := key.partition(".")[0]) not in (*KEYS, *tables):
                    raise OptionError(unknown("key", slot, KEYS))
                assign(tables, key, value)
                tables = _as_document(tables)
        self._document = tables

        first = Binder(self.registry, faults=faults)
        self._plans = [first.plan(tables)]
        for key in ANALYSES:
            if changes.get(key) is False and self._plans[0].get(key):
                first.fault((key,), "The pipeline's steps lead to this, so it cannot be removed.")
        self._list_lengths = first.list_lengths
        for position in range(1, max(first.list_lengths.values(), default=1)):
            self._plans.append(Binder(self.registry, position, faults).plan(tables))
        faults.raise_any()

    def set(self, changes: Mapping[str, Any]) -> Self:
        """Return a changed copy. Keys are those of `--set`, such as `"estimator.n_states"`."""
        return self.from_dict(self._document, changes, registry=self.registry)

    def plans(self, inputs: int) -> list[Plan]:
        """Return the configured steps for each of so many inputs."""
        faults = Faults(
            Fault(place, f"A list here means one value for each input: {length} for {inputs}.")
            for place, length in self._list_lengths.items()
            if length != inputs
        )
        faults.raise_any()
        if inputs < 2 and self._plans[0].all("aligner"):
            raise OptionError("This pipeline aligns data sets. Give it two or more inputs.")
        return self._plans if self._list_lengths else self._plans * inputs

    @overload
    def run(self, adata: AnnData, /, *, cache: bool | Store = ...) -> Result: ...
    @overload
    def run(
        self, adata: AnnData, second: AnnData, /, *more: AnnData, cache: bool | Store = ...
    ) -> MultiResult: ...
    def run(
        self, adata: AnnData, /, *more: AnnData, cache: bool | Store = False
    ) -> Result | MultiResult:
        """Run on one data set or several, none of which is modified.

        With `cache=True`, finished steps are kept on disk and reused, as the CLI does.
        """
        from .running.inputs import Input
        from .running.run import run

        return run(self, [Input.of(data) for data in (adata, *more)], cache=cache)

    def to_dict(self) -> dict[str, Any]:
        """Return the tables as they were declared."""
        return _as_document(self._document)

    def to_toml(self) -> str:
        """Return the text of a pipeline file."""
        import tomlkit

        document = self.to_dict()
        for slot in PLUGIN_SLOTS.keys() & document.keys():
            for table in document[slot] if PLUGIN_SLOTS[slot].is_list else [document[slot]]:
                if isinstance(table.get("use"), type):
                    table["use"] = self.registry.spelling(self.registry.find(slot, table["use"]))
        return tomlkit.dumps(document)

    def resolved(self) -> dict[str, Any]:
        """Return the tables with every implied step and every default written out."""
        document = _side_by_side([values_of(plan.settings) for plan in self._plans])
        for slot in self._plans[0].tasks:
            tables = [
                _side_by_side([task.table(self.registry) for task in tasks])
                for tasks in zip(*(plan.all(slot) for plan in self._plans), strict=True)
            ]
            is_list = slot in PLUGIN_SLOTS and PLUGIN_SLOTS[slot].is_list
            document[slot] = tables if is_list else tables[0]
        return document

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self.resolved() == other.resolved()

    def __repr__(self) -> str:
        return f"# fatekit pipeline\n{self.to_toml()}".rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _as_document(slots: Mapping[str, Any]) -> dict[str, Any]:
    document: dict[str, Any] = plain(
        {key: as_tables(key, value) for key, value in slots.items() if value is not None}
    )
    return document


def _side_by_side(tables: list[dict[str, Any]]) -> dict[str, Any]:
    """Join the inputs' versions of one table, with a list where they differ."""
    columns = {key: [table[key] for table in tables] for key in tables[0]}
    return {k: v[0] if v.count(v[0]) == len(v) else v for k, v in columns.items()}
