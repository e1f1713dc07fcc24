import tracemalloc

import anndata
import attrs
import numpy as np
import pandas as pd
import pytest

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.aligners import DynamicTimeWarping
from fatekit_plugins.pseudotimes import Column
from sides import linear
from toys import symmetric_knn

EVEN = np.linspace(0, 1, 500)


def warp(first, second, **options):
    alignment = DynamicTimeWarping(**options).run(
        first, second, None, fk.context(pseudotime=Column())
    )
    (warping,) = alignment.warpings.values()
    return warping


def error(warping, second):
    return np.abs(warping.aligned_times(1) - second.adata.obs["progress"]).mean(skipna=False)


def in_three_clusters(progress, gap=0.0):
    """A line of cells with a graph and no time; `gap` cuts off the last cluster."""
    adata = linear(progress).adata
    del adata.obs["pseudotime"]
    groups = pd.cut(adata.obs["progress"], 3, labels=["a", "b", "c"])
    adata.obsm["X_pca"] = (progress + gap * (groups == "c").to_numpy())[:, None]
    adata.obsp["connectivities"] = symmetric_knn(adata.obsm["X_pca"])
    return spec.Side(adata, spec.Trajectory(groups, {"a": None, "b": "a", "c": "b"}))


@pytest.mark.parametrize(
    "options",
    [{}, {"on": "cells"}, {"window": 0.4}, {"max_slope": 10}, {"genes": ("g9", "g15", "g21")}],
)
def test_undoes_a_distorted_clock_and_a_batch_effect(options):
    second = linear(EVEN, 48 * EVEN**2, seed=1)
    second.adata.X = 2 * second.adata.X + np.arange(30)
    assert error(warp(linear(EVEN), second, **options), second) < 0.02


def test_one_gene_aligns_its_own_switch():
    second = linear(EVEN, EVEN**2, seed=1)
    times = warp(linear(EVEN), second, genes=("g15",)).aligned_times(1)
    assert times.iloc[258] == pytest.approx(EVEN[258], abs=0.02)


def test_a_window_limits_the_shift():
    sides = linear(EVEN), linear(EVEN**3, EVEN)
    assert np.abs(np.diff(warp(*sides).path)).max() > 0.3
    assert np.abs(np.diff(warp(*sides, window=0.1).path)).max() < 0.11


def test_local_warping_places_a_part_within_the_whole():
    whole, part = linear(EVEN), linear(0.3 + 0.4 * EVEN, EVEN, seed=1)
    part.adata.X = part.adata.X + np.random.default_rng(0).normal(0, 0.2, 30)
    assert error(warp(whole, part, local=True), part) < 0.02
    assert error(warp(whole, part), part) > 0.05
    assert warp(part, whole, local=True).path[[0, -1], 1] == pytest.approx([0.3, 0.7], abs=0.04)


@pytest.mark.parametrize("n_times", [2, 4])
def test_works_on_a_few_time_points(n_times):
    days = np.repeat(np.linspace(0, 1, n_times), 50)
    second = linear(days, 7 * days, seed=1)
    assert error(warp(linear(days), second), second) < 0.03


def test_alone_it_pairs_the_nodes_of_two_chains():
    side = in_three_clusters(EVEN)
    alignment = DynamicTimeWarping().run(side, side, None, fk.context())
    assert alignment.pairs == (("a", "a"), ("b", "b"), ("c", "c"))


def test_clusters_that_the_graph_does_not_connect_get_a_time():
    cautions = []
    side = in_three_clusters(EVEN, gap=5)
    alignment = DynamicTimeWarping().run(side, side, None, fk.context(warn=cautions.append))
    times = alignment.warpings["c/c"].times[0]
    assert times.notna().all()
    assert np.corrcoef(times.rank(), EVEN)[0, 1] > 0.99
    assert all("clusters 'c'" in caution for caution in cautions)
    assert cautions


def test_50_000_cells_are_ordered_from_the_root_in_linear_memory():
    rng = np.random.default_rng(0)
    points = rng.random((50_000, 5)) * [3, 1, 1, 1, 1]
    adata = anndata.AnnData(points, obsp={"connectivities": symmetric_knn(points, 8)})
    groups = pd.Series(np.where(points[:, 0] < 1, "a", "b"), adata.obs_names, dtype="category")
    side = spec.Side(adata, spec.Trajectory(groups, {"a": None, "b": "a"}))
    context = fk.context()
    context = attrs.evolve(context, pseudotime=attrs.evolve(context.pseudotime, n_components=2))
    tracemalloc.start()
    alignment = DynamicTimeWarping().run(side, side, None, context)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * len(points)
    assert np.corrcoef(alignment.warpings["b/b"].times[0], points[:, 0])[0, 1] > 0.95


def test_alone_it_refuses_a_branching_tree():
    side = in_three_clusters(EVEN)
    forked = spec.Trajectory(side.trajectory.groups, {"a": None, "b": "a", "c": "a"})
    with pytest.raises(spec.DataError, match="tree_dp"):
        warp(side, spec.Side(side.adata, forked))


def test_asks_for_a_time_where_nothing_gives_a_direction():
    side = linear(EVEN)
    del side.adata.obs["pseudotime"]
    with pytest.raises(spec.DataError, match="Nothing orders the cells"):
        DynamicTimeWarping().run(side, side, None, fk.context())


def test_bad_options_are_named():
    with pytest.raises(spec.OptionError, match="local and window"):
        DynamicTimeWarping(local=True, window=0.1)
    with pytest.raises(spec.DataError, match="Did you mean 'g15'"):
        warp(linear(EVEN), linear(EVEN), genes=("G15",))
