"""What each kind of plugin is called with, derived from one prepared data set."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import Array, keys


def _time(adata: AnnData) -> pd.Series:
    time: pd.Series = adata.obs[keys.PSEUDOTIME]
    return time


def _roots(adata: AnnData) -> Array:
    return np.flatnonzero(_time(adata) < 0.1)


def _chain(adata: AnnData) -> spec.Chain:
    return spec.Chain(adata.obsp["T_fwd"], adata.obs_names)


def _states(adata: AnnData) -> spec.States:
    time = _time(adata)
    late = pd.get_dummies(adata.obs["clusters"], dtype=float)[["A", "B"]].mul(time, axis=0)
    memberships = late.set_axis(["A", "B"], axis=1).assign(P=1 - late.sum(axis=1))
    return spec.States(memberships=memberships, terminal=("A", "B"), initial=("P",))


def _fates(adata: AnnData) -> pd.DataFrame:
    side = adata.obs["clusters"].astype(str).map({"P": 0, "A": 1, "B": -1})
    to_a = 0.5 + 0.5 * side * (1.5 * _time(adata)).clip(upper=1)
    return pd.DataFrame({"A": to_a, "B": 1 - to_a})


def _tree(adata: AnnData) -> spec.Trajectory:
    return spec.Trajectory(spec.cluster_labels(adata, "clusters"), {"P": None, "A": "P", "B": "P"})


def _observations(adata: AnnData) -> spec.Observations:
    few = adata[:, :6].copy()
    return spec.Observations(
        values=few.X,
        counts=few.layers[keys.COUNTS],
        genes=few.var_names,
        time=_time(adata).to_numpy(),
        weights=_fates(adata)["A"].to_numpy(),
    )


def _two_sides(adata: AnnData) -> tuple[Any, ...]:
    # Two overlapping subsets, with a graph that is no longer claimed to be complete.
    rank = adata.obs_names.argsort().argsort()
    parts = [adata[rank % 4 != left_out].copy() for left_out in (0, 1)]
    first, second = (spec.Side(part, _tree(part)) for part in parts)
    pairs = [("P", "P"), ("A", "A"), ("B", "B")]
    return first, second, spec.Alignment(pairs=pairs, parents=[-1, 0, 0], costs=[0.1] * 3)


def _truth(adata: AnnData) -> spec.InputTruth:
    clusters = spec.cluster_labels(adata, "clusters")
    return spec.InputTruth(
        clusters=clusters,
        initial=("P",),
        terminal=("A", "B"),
        transitions=(("P", "A"), ("P", "B")),
        time=_time(adata) ** 2,
        branches=clusters,
        fates=_fates(adata).round(1),
        destinations=_fates(adata).idxmax(axis=1).where(clusters != "P"),
    )


def _source(adata: AnnData, size: int) -> spec.Sample:
    layers = {key: adata.layers[key] for key in ("spliced", "unspliced")}
    raw = AnnData(
        adata.layers[keys.COUNTS], adata.obs[["clusters", "day"]], adata.var[[]], layers=layers
    )
    return spec.Sample((raw,) * size, spec.Truth((_truth(adata),) * size))


def _outcome_and_truth(adata: AnnData) -> tuple[Any, ...]:
    found = spec.InputOutcome(
        data=adata,
        chain=_chain(adata),
        states=_states(adata),
        fates=_fates(adata),
        pseudotime=_time(adata),
        trajectory=_tree(adata),
    )
    alignment = _two_sides(adata)[2]
    outcome = spec.Outcome((found, found), alignment=alignment, seconds=1.0, peak_memory=0.5)
    return outcome, spec.Truth((_truth(adata),) * 2, pairs=tuple(alignment.matches.items()))


_ARGUMENTS: dict[str, Callable[[AnnData], tuple[Any, ...]]] = {
    "preprocessor": lambda adata: (adata,),
    "kernel": lambda adata: (adata,),
    "estimator": lambda adata: (_chain(adata),),
    "solver": lambda adata: (adata.obsp["T_fwd"], _fates(adata).to_numpy()),
    "pseudotime": lambda adata: (adata, _roots(adata)),
    "trend_fitter": lambda adata: (_observations(adata),),
    "trajectory_builder": lambda adata: (adata, _roots(adata), _states(adata), _fates(adata)),
    "aligner": _two_sides,
    "metric": _outcome_and_truth,
}


def arguments_for(plugin: spec.Plugin, adata: AnnData) -> tuple[Any, ...]:
    if isinstance(plugin, spec.Dataset):
        return (_source(adata, plugin.source_size or 1),)
    return _ARGUMENTS[plugin.kind](adata)
