"""Warp every lineage of an alignment, or a linear pair by itself."""

import attrs
import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit_spec.alignment import Pair, Warping

from ._clock import Clock
from ._warp import Warper

GIVE_TIMES = 'Give each cell a time with [pseudotime] use = "column", or set pseudotime.root.'


def refine(
    alignment: spec.Alignment,
    first: spec.Side,
    second: spec.Side,
    warper: Warper,
    context: spec.Context,
) -> spec.Alignment:
    clocks = Clock.of(first, context), Clock.of(second, context)
    lineages, warpings = alignment.lineages, {}
    for done, (name, nodes) in enumerate(lineages.items()):
        context.progress(done / len(lineages))
        times = clocks[0].along(nodes[0]), clocks[1].along(nodes[1])
        if _are_ordered(times):
            warpings[name] = warper.warp(times)
        else:
            context.warn(f"Nothing orders the cells of {name!r}, so it is not warped. {GIVE_TIMES}")
    return attrs.evolve(alignment, warpings=warpings)


def align_linear(
    first: spec.Side, second: spec.Side, warper: Warper, context: spec.Context
) -> spec.Alignment:
    """Warp two unbranched trajectories, and pair their nodes by the shared time."""
    trees = first.trajectory, second.trajectory
    for tree in trees:
        if len(tree.leaves) > 1:
            raise spec.DataError(
                f"dtw alone needs linear trajectories, but one ends in "
                f"{spec.sample_of(tree.leaves)}. Put the aligner 'tree_dp' before it."
            )
    one, other = (Clock.of(side, context).along(side.trajectory.nodes) for side in (first, second))
    if not _are_ordered((one, other)):
        raise spec.DataError(f"Nothing orders the cells. {GIVE_TIMES}")
    warping = warper.warp((one, other))
    pairs = _pairs_in_time(trees, warping)
    alignment = spec.Alignment(
        pairs=pairs,
        parents=range(-1, len(pairs) - 1),
        costs=[warping.distance / len(pairs)] * len(pairs),
    )
    return attrs.evolve(alignment, warpings=dict.fromkeys(alignment.lineages, warping))


def _are_ordered(times: tuple[pd.Series, pd.Series]) -> bool:
    return all(side.nunique() > 1 for side in times)


def _pairs_in_time(trees: tuple[spec.Trajectory, spec.Trajectory], warping: Warping) -> list[Pair]:
    """Match the nodes whose median times are each other's nearest, and keep both orders."""
    first, second = (tree.nodes for tree in trees)
    medians = [
        warping.aligned_times(side).groupby(tree.codes).median().reindex(range(len(tree.nodes)))
        for side, tree in enumerate(trees)
    ]
    apart = np.nan_to_num(np.abs(np.subtract.outer(*map(np.asarray, medians))), nan=np.inf)
    pairs: list[Pair] = []
    next_i = next_j = 0
    for i, j in enumerate(apart.argmin(axis=1)):
        if apart[:, j].argmin() == i and j >= next_j:
            pairs += [*_gaps(first[next_i:i], second[next_j:j]), (first[i], second[j])]
            next_i, next_j = i + 1, j + 1
    return pairs + _gaps(first[next_i:], second[next_j:])


def _gaps(first: tuple[str, ...], second: tuple[str, ...]) -> list[Pair]:
    return [*((node, None) for node in first), *((None, node) for node in second)]
