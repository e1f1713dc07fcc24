"""The user's own data, and what is known about it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ._source import required

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData


@attrs.frozen
class File(spec.Dataset):
    """The file that the suite's key `path` names, with the truth declared here.

    All of the truth is optional; a metric that lacks its part gives no score. Whatever holds the
    truth is hidden from the methods.
    """

    name = "file"
    source_size = 1

    clusters: str | None = option(None, "The obs column with the true cell types.")
    initial: tuple[str, ...] = option((), "The clusters where the process starts.")
    terminal: tuple[str, ...] = option((), "The clusters where it ends.")
    transitions: dict[str, tuple[str, ...]] | None = option(
        None, "For each cluster, those that its cells pass into. Some of them are enough."
    )
    time: str | None = option(None, "The obs column with the true time.")
    branches: str | None = option(None, "The obs column with the branch of each cell.")
    destinations: str | None = option(
        None, "The obs column with the terminal cluster that each traced cell went on to reach."
    )
    fates: str | None = option(
        None,
        "The obsm entry with true fate probabilities: a table whose columns are the terminal "
        "clusters, or an array with a column for each, in the order of `terminal`.",
    )
    hide: tuple[str, ...] = option(
        (), "More that gives the truth away, such as 'obs/clone' or 'layers/true_velocity'."
    )

    def __attrs_post_init__(self) -> None:
        if self.clusters is None and (self.initial or self.terminal or self.transitions):
            raise spec.OptionError("Set clusters to the obs column that these names come from.")
        if not self.terminal and (self.fates or self.destinations):
            raise spec.OptionError("fates and destinations need the list terminal.")

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        adata = spec.shallow_copy(required(source, self).inputs[0])
        columns = [f"obs/{key}" for key in (self.time, self.branches, self.destinations) if key]
        hidden = [*columns, *([f"obsm/{self.fates}"] if self.fates else []), *self.hide]
        present = spec.needs.slots_of(adata) - {"X"}
        for slot in hidden:
            if slot not in present:
                raise spec.DataError(spec.Need(slot).explain(present))
        truth = self._truth(adata)
        for slot in set(hidden) - {f"obs/{self.clusters}"}:
            group, _, key = slot.partition("/")
            del getattr(adata, group)[key]
        return spec.Sample((adata,), spec.Truth((truth,)))

    def _truth(self, adata: AnnData) -> spec.InputTruth:
        import pandas as pd

        from ..times import read_times

        clusters, branches, destinations = (
            spec.cluster_labels(adata, key) if key else None
            for key in (self.clusters, self.branches, self.destinations)
        )
        transitions = tuple((a, b) for a, later in (self.transitions or {}).items() for b in later)
        if clusters is not None:
            named = [*self.initial, *self.terminal, *(n for edge in transitions for n in edge)]
            _check_names(named, clusters.cat.categories, "cluster")
        if destinations is not None:
            _check_names(destinations.cat.categories, self.terminal, "terminal cluster")
        return spec.InputTruth(
            clusters=clusters,
            initial=self.initial,
            terminal=self.terminal,
            transitions=transitions,
            time=pd.Series(read_times(adata, self.time), adata.obs_names) if self.time else None,
            branches=branches,
            destinations=destinations,
            fates=self._fates(adata) if self.fates else None,
        )

    def _fates(self, adata: AnnData) -> pd.DataFrame:
        import numpy as np
        import pandas as pd

        given = adata.obsm[self.fates]
        if given.shape[1] != len(self.terminal):
            raise spec.DataError(
                f"obsm/{self.fates} has {given.shape[1]} columns, and terminal lists "
                f"{len(self.terminal)} clusters. There must be a column for each."
            )
        if isinstance(given, pd.DataFrame):
            _check_names(given.columns, self.terminal, "terminal cluster")
            return given.astype(float)
        return pd.DataFrame(np.asarray(given, float), adata.obs_names, list(self.terminal))


@attrs.frozen
class Pair(spec.Dataset):
    """Two data sets to align: the two that the suite's key `from` lists."""

    name = "pair"
    source_size = 2

    pairs: dict[str, str] | None = option(
        None,
        "For each cluster of the first, the one of the second that corresponds. "
        "Omitted: those with the same name.",
    )

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        source = required(source, self)
        first, second = (
            [] if truth.clusters is None else list(truth.clusters.dropna().unique())
            for truth in source.truth.inputs
        )
        pairs = self.pairs or {name: name for name in first if name in second}
        _check_names(pairs.keys(), first, "cluster of the first input")
        _check_names(pairs.values(), second, "cluster of the second input")
        return attrs.evolve(source, truth=attrs.evolve(source.truth, pairs=tuple(pairs.items())))


def _check_names(names: Iterable[str], choices: Iterable[str], what: str) -> None:
    known = list(choices)
    for name in names:
        if name not in known:
            raise spec.DataError(spec.unknown(what, name, known))
