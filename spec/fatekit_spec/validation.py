"""What a plugin's result must be, given what the plugin was called with."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec

from . import keys
from .errors import require

RESULT_TYPES = {
    "kernel": "Chain",
    "estimator": "States",
    "trend_fitter": "Trends",
    "trajectory_builder": "Trajectory",
    "aligner": "Alignment",
    "dataset": "Sample",
}


def validated(kind: str, result: Any, arguments: Sequence[Any]) -> Any:
    """Return the result of a plugin's `run`, labelled, or raise `InvalidResultError`."""
    if kind in RESULT_TYPES:
        _require_type(result, getattr(spec, RESULT_TYPES[kind]))
    given = arguments[0]
    match kind:
        case "preprocessor":
            _require_type(result, AnnData)
            _require_subset(result, given)
        case "kernel":
            _require_same("cells", result.cells, given.obs_names)
        case "estimator":
            _require_same("cells", result.memberships.index, given.cells)
        case "trajectory_builder":
            _require_same("cells", result.groups.index, given.obs_names)
        case "trend_fitter":
            _require_same("genes", result.genes, given.genes)
        case "aligner":
            for side, nodes in zip(arguments, zip(*result.pairs, strict=True), strict=False):
                strays = set(nodes) - {None, *side.trajectory.nodes}
                require(not strays, f"{spec.sample_of(strays)} are not nodes of their tree")
        case "pseudotime":
            return _as_pseudotime(result, given)
        case "metric":
            require(isinstance(result, numbers.Real | None), f"{result!r:.40} is not a number")
    return result


def _require_type(result: object, expected: type) -> None:
    found = type(result).__name__
    require(isinstance(result, expected), f"it is a {found}, not a {expected.__name__}")


def _require_same(what: str, returned: pd.Index, given: pd.Index) -> None:
    require(given.equals(returned), f"its {what} are not those of its input, in order")


def _require_subset(result: AnnData, given: AnnData) -> None:
    _require_same("genes", result.var_names, given.var_names)
    if not result.obs_names.equals(given.obs_names):
        positions = given.obs_names.get_indexer(result.obs_names)
        in_order = len(positions) and (np.diff(positions, prepend=-1) > 0).all()
        require(in_order, "it added or reordered cells, or dropped them all")


def _as_pseudotime(result: Any, adata: AnnData) -> pd.Series:
    times = np.asarray(result, dtype=float)
    require(times.shape == (adata.n_obs,), f"it has shape {times.shape} for {adata.n_obs} cells")
    require(not np.isinf(times).any(), "it has infinite times; use NaN where there is none")
    return pd.Series(times, adata.obs_names, name=keys.PSEUDOTIME)
