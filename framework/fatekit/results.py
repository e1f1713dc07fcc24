"""What a pipeline returns."""

from __future__ import annotations

import html
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs
from anndata import AnnData

from fatekit_spec import DataError, sample_of

from .colors import cluster_colors, state_colors
from .findings import Findings
from .pipeline import Pipeline
from .running.cache import Memory
from .running.inputs import Input, cluster_key_of
from .running.record import Record
from .storage import annotate, folder

if TYPE_CHECKING:
    from .analyses.alignment import Alignments

LEADING_DRIVERS = 5


class _Run:
    """What the results of one input and of several have in common."""

    if TYPE_CHECKING:

        @property
        def results(self) -> tuple[Result, ...]: ...

    def save(self: Any, path: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write the folder that `fatekit run` writes."""
        folder.save(self, Path(path), report=report)

    def revise(self, changes: Mapping[str, Any]) -> Self:
        """Run again with some keys changed, as in `Pipeline.set`, reusing the steps before them."""
        from .running.run import run

        first = self.results[0]
        pipeline, memory = first.history or (Pipeline.from_dict(first.record.pipeline), None)
        inputs = [result.source for result in self.results]
        return run(pipeline.set(changes), inputs, earlier=memory)  # type: ignore[return-value]

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Result(Findings, _Run):
    """What was found in one data set.

    `fates`, `priming`, `absorption_times` and `pseudotime` cover every cell of the input, with NaN
    where one was filtered out. `chain`, `states` and `trajectory` cover the cells of `data`.
    """

    data: AnnData
    """The data after preprocessing."""

    source: Input
    record: Record
    history: tuple[Pipeline, Memory] | None = None

    alignment = None

    @classmethod
    def of(
        cls,
        found: Findings,
        data: AnnData,
        source: Input,
        record: Record,
        history: tuple[Pipeline, Memory] | None = None,
    ) -> Self:
        fields = attrs.asdict(found, recurse=False)
        for name in ("fates", "priming", "absorption_times", "pseudotime"):
            if fields[name] is not None:
                fields[name] = fields[name].reindex(source.cells)
        return cls(**fields, data=data, source=source, record=record, history=history)

    @property
    def results(self) -> tuple[Result, ...]:
        return (self,)

    @property
    def cluster_key(self) -> str | None:
        return cluster_key_of(self.data)

    @property
    def colors(self) -> dict[str, str]:
        """A colour for each cluster and each state."""
        by_cluster = cluster_colors(self.data, self.cluster_key) if self.cluster_key else {}
        return by_cluster | state_colors(self.states.names if self.states else (), by_cluster)

    def findings(self) -> Findings:
        return Findings(**{name: getattr(self, name) for name in attrs.fields_dict(Findings)})

    def leading_drivers(self, count: int = LEADING_DRIVERS) -> dict[str, list[str]]:
        """Return the genes that correlate best with each fate."""
        if self.drivers is None:
            return {}
        by_state = self.drivers.groupby("state", observed=True, sort=False)["gene"]
        return {str(state): list(genes[:count]) for state, genes in by_state}

    def write_to(self, adata: AnnData, *, key_added: str | None = None) -> None:
        """Add the result to the AnnData that it came from, under CellRank's keys.

        With `key_added`, every key ends in it, so that several runs fit in one file.
        """
        annotate.annotate(adata, self, key_added)

    def __repr__(self) -> str:
        lines = {"cells": f"{self.data.n_obs:,} of {len(self.source.cells):,} analysed"}
        if self.states:
            lines["macrostates"] = str(len(self.states.names))
            lines["initial"] = ", ".join(self.states.initial) or "none"
            lines["terminal"] = ", ".join(self.states.terminal) or "none"
        lines |= {f"{s} drivers": ", ".join(genes) for s, genes in self.leading_drivers().items()}
        if self.trajectory:
            tree = self.trajectory
            lines["trajectory"] = f"from {tree.root!r} to {sample_of(tree.leaves, 10)}"
        if self.comparison:
            for row in self.comparison.fates.itertuples():
                lines[f"{row.state} in {row.condition}"] = f"{row.effect:+.3f} (q = {row.qval:.2g})"
        held = attrs.asdict(self.findings(), recurse=False)
        lines["holds"] = ", ".join(["data", *(k for k, v in held.items() if v is not None)])
        width = max(map(len, lines))
        return "\n  ".join(
            ["Result", *(f"{label:{width}}  {text}" for label, text in lines.items())]
        )


@attrs.frozen(eq=False, repr=False)
class MultiResult(_Run):
    """What was found in each of several data sets, and their alignment."""

    _results: tuple[Result, ...]
    alignment: Alignments | None

    @classmethod
    def of(cls, results: Sequence[Result], alignment: Alignments | None) -> Self:
        if alignment:
            results = [
                attrs.evolve(result, aligned=alignment.annotations(position))
                for position, result in enumerate(results)
            ]
        return cls(tuple(results), alignment)

    @property
    def results(self) -> tuple[Result, ...]:
        return self._results

    @property
    def record(self) -> Record:
        return self.results[0].record

    def __getitem__(self, position: int) -> Result:
        return self.results[position]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        parts = [f"Input {number}: {result}" for number, result in enumerate(self.results, 1)]
        return "\n".join([*parts, repr(self.alignment)] if self.alignment else parts)


def read(source: str | os.PathLike[str] | AnnData, key: str | None = None) -> Result | MultiResult:
    """Open the folder of a run, a `result.h5ad`, or an AnnData that a result was written to.

    `key` is the `key_added` that it was written with.
    """
    from .io import read_data

    if isinstance(source, AnnData) or not Path(source).is_dir():
        adata = source if isinstance(source, AnnData) else read_data(source)
        return Result.of(*annotate.recover(adata, key)[:4])
    if not Path(source, folder.RECORD).is_file():
        raise DataError(f"{source} has no {folder.RECORD}, so it is not the output of a run.")
    record = Record.load(Path(source, folder.RECORD))
    recovered = [
        annotate.recover(read_data(Path(source, f"result{suffix}.h5ad")), key)
        for suffix in folder.suffixes(len(record.inputs))
    ]
    results = [Result.of(found, data, given, record) for found, data, given, *_ in recovered]
    alignment = recovered[0][-1].get("alignment")
    return results[0] if len(results) == 1 else MultiResult(tuple(results), alignment)
