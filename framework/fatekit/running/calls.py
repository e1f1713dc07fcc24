"""Calling a plugin, and holding it to the contract of its kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec
from fatekit.declare.plan import Task
from fatekit_spec import Chain, Context, FatekitError, InvalidResultError, PluginError, keys
from fatekit_spec.errors import require

RESULT_TYPES = {
    "kernel": "Chain",
    "estimator": "States",
    "trend_fitter": "Trends",
    "trajectory_builder": "Trajectory",
    "aligner": "Alignment",
}


@contextmanager
def blame(task: Task) -> Iterator[None]:
    """Name the plugin behind a bad result or a crash."""
    culprit = f"The {task.label} (package {task.entry.package if task.entry else 'fatekit'})"
    try:
        yield
    except InvalidResultError as error:
        raise PluginError(f"{culprit} returned a bad result: {error}.") from error
    except (FatekitError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"{culprit} failed with {type(error).__name__}: {error}") from error


def call(task: Task, *arguments: Any, context: Context) -> Any:
    """Run a plugin or an analysis on `arguments`, and return its checked result."""
    with blame(task):
        result = task.method.run(*arguments, context)
        if task.kind == "preprocessor":
            _check_prepared(result, arguments[0])
        elif task.kind == "pseudotime":
            result = _as_pseudotime(result, arguments[0])
        elif task.kind in RESULT_TYPES:
            _check_type(result, getattr(spec, RESULT_TYPES[task.kind]))
            _check_cells(result, arguments[0])
        return result


def _check_type(result: object, expected: type) -> None:
    found = type(result).__name__
    require(isinstance(result, expected), f"it is a {found}, not a {expected.__name__}")


def _check_cells(result: object, given: object) -> None:
    if (cells := _cells_of(result)) is not None:
        require(cells.equals(_cells_of(given)), "its cells are not those of its input, in order")


def _cells_of(value: Any) -> pd.Index | None:
    if isinstance(value, AnnData):
        return value.obs_names  # type: ignore[no-any-return]
    if isinstance(value, Chain):
        return value.cells
    if isinstance(value, spec.States):
        return value.memberships.index
    return value.groups.index if isinstance(value, spec.Trajectory) else None


def _check_prepared(result: AnnData, given: AnnData) -> None:
    _check_type(result, AnnData)
    require(result.var_names.equals(given.var_names), "it dropped or reordered genes")
    if not result.obs_names.equals(given.obs_names):
        positions = given.obs_names.get_indexer(result.obs_names)
        in_order = len(positions) and (np.diff(positions, prepend=-1) > 0).all()
        require(in_order, "it added or reordered cells, or dropped them all")


def _as_pseudotime(result: Any, adata: AnnData) -> pd.Series:
    times = np.asarray(result, dtype=float)
    require(times.shape == (adata.n_obs,), f"it has shape {times.shape} for {adata.n_obs} cells")
    require(not np.isinf(times).any(), "it has infinite times; use NaN where there is none")
    return pd.Series(times, adata.obs_names, name=keys.PSEUDOTIME)


def weighted_sum(tasks: Sequence[Task], chains: Sequence[Chain]) -> Chain:
    """Add the chains of these kernels, with their weights scaled to sum to 1."""
    if len(chains) == 1:
        return chains[0]
    weights = np.array([task.keys.weight for task in tasks])
    first, *others = (w * c.matrix for w, c in zip(weights / weights.sum(), chains, strict=True))
    details = {
        f"{task.name}.{key}": value
        for task, chain in zip(tasks, chains, strict=True)
        for key, value in chain.details.items()
    }
    backward = any(chain.backward for chain in chains)
    return Chain(sum(others, first), chains[0].cells, backward=backward, details=details)
