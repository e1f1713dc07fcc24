"""Taking from a result what a plot needs, or saying why that is not there."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import pandas as pd
import scipy.sparse

from fatekit.colors import cluster_colors, state_colors
from fatekit.results import MultiResult, Result
from fatekit_spec import Array, DataError, OptionError, cluster_labels, unknown

_REMEDIES = {
    "chain": "Add a kernel to the pipeline.",
    "states": "Add an estimator to the pipeline.",
    "fates": "They need an estimator and a terminal state.",
    "priming": "It needs an estimator and a terminal state.",
    "drivers": "They need two terminal states or more.",
    "pseudotime": "Add a pseudotime to the pipeline.",
    "trends": "Add a trend_fitter to the pipeline.",
    "uncertainty": "Add the table [uncertainty] to the pipeline.",
    "comparison": "Add the table [compare] to the pipeline.",
    "trajectory": "Add a trajectory_builder to the pipeline.",
}


def single(result: Result) -> Result:
    if isinstance(result, MultiResult):
        raise DataError("This plot shows one input. Pass result[0], result[1] and so on.")
    if not isinstance(result, Result):
        kind = type(result).__name__
        raise DataError(f"Plots take a result, not {kind}. fk.read opens one that was saved.")
    return result


def found(result: Result, name: str) -> Any:
    """Return a finding. One that covers the input's cells is cut down to those analysed."""
    value = getattr(single(result), name)
    if value is None or (name == "drivers" and value.empty):
        raise DataError(f"The result has no {name}. {_REMEDIES[name]}")
    is_by_cell = name in ("fates", "priming", "pseudotime")
    if is_by_cell and len(value) > result.data.n_obs:
        return value.loc[result.data.obs_names]
    return value


def groups_of(result: Result, key: str | None) -> tuple[pd.Series, dict[str, str]]:
    """Return the labels in an obs column, by default the clusters, and their colours."""
    key = key or single(result).cluster_key
    if key is None:
        raise DataError("The result has no clusters. Name an obs column with cluster_key.")
    return cluster_labels(result.data, key), cluster_colors(result.data, key)


def colors_of(result: Result, names: Iterable[str]) -> dict[str, str]:
    """Return the colours of states, or of the nodes of a trajectory."""
    return state_colors(names, result.colors)


def chosen(what: str, names: str | Iterable[str] | None, choices: Iterable[str]) -> list[str]:
    """Return the names that the caller gave, or all choices if it gave none."""
    known = dict.fromkeys(choices)
    wanted = list(known if names is None else [names] if isinstance(names, str) else names)
    for name in wanted:
        if name not in known:
            raise OptionError(unknown(what, name, known))
    if not wanted:
        raise OptionError(f"There is no {what} to plot.")
    return wanted


def expression_of(result: Result, gene: str, cells: Array) -> Array:
    column = result.data.X[cells][:, [result.data.var_names.get_loc(gene)]]
    values: Array = (column.toarray() if scipy.sparse.issparse(column) else column).ravel()
    return values


def input_names(whole: Result | MultiResult) -> list[str]:
    """Name the inputs after their files, or number them if that would not tell them apart."""
    origins = whole.record.inputs or [result.source.origin for result in whole.results]
    stems = [PurePath(origin.get("path", "")).stem for origin in origins]
    if all(stems) and len(set(stems)) == len(whole.results):
        return stems
    return [f"Input {number + 1}" for number in range(len(whole.results))]
