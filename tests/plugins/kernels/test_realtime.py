import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.kernels import RealTime


def course(*sizes, dimensions=3):
    """A drifting cloud, sampled every second day, with the time points interleaved."""
    rng = np.random.default_rng(0)
    days = rng.permutation(np.repeat(2 * np.arange(len(sizes)), sizes))
    obs = pd.DataFrame({"day": days, "growth": rng.uniform(0.5, 2, len(days))}).rename(index=str)
    points = rng.normal(size=(len(days), dimensions)) + days[:, None] / 4
    return anndata.AnnData(obs=obs, obsm={"X_pca": points})


def matrix(adata, **options):
    return RealTime(**options).run(adata, fk.context(warn=pytest.fail)).matrix.toarray()


def block(adata, whole, first_day, second_day):
    days = adata.obs["day"].to_numpy()
    return whole[days == first_day][:, days == second_day]


def dense_coupling(adata, epsilon=0.05, source_penalty=0.2, target_penalty=50, growth_key=None):
    """The textbook iteration (Chizat et al. 2018), dense and in double precision."""
    first, second = (adata[adata.obs["day"] == day] for day in (0, 2))
    cost = cdist(first.obsm["X_pca"], second.obsm["X_pca"], "sqeuclidean")
    a = first.obs[growth_key].to_numpy() ** 2 if growth_key else np.ones(first.n_obs)
    log_a, log_b = np.log(a / a.sum())[:, None], -np.log(second.n_obs)
    gibbs, g = -cost / cost.mean() / epsilon, 0
    for _ in range(2000):
        f = -logsumexp(gibbs + log_b + g, 1, keepdims=True) / (1 + epsilon / source_penalty)
        g, before = -logsumexp(gibbs + log_a + f, 0) / (1 + epsilon / target_penalty), g
        if np.ptp(g - before) < 1e-7:
            break
    return softmax(gibbs + log_a + log_b + f + g), np.exp(log_a)


def onward(coupling, mass):
    return coupling / np.maximum(coupling.sum(axis=1, keepdims=True), mass)


@pytest.mark.parametrize(
    "options",
    [{}, {"growth_key": "growth"}, {"epsilon": 0.005}, {"source_penalty": 50, "target_penalty": 1}],
)
def test_transport_equals_dense_sinkhorn_in_both_directions(options):
    adata = course(45, 40)
    coupling, mass = dense_coupling(adata, **options)
    forward = block(adata, matrix(adata, within_weight=0, **options), 0, 2)
    backward = block(adata, matrix(adata, within_weight=0, backward=True, **options), 2, 0)
    np.testing.assert_allclose(forward, onward(coupling, mass), atol=1e-3)
    np.testing.assert_allclose(backward, onward(coupling.T, 1 / 40), atol=1e-3)


def test_thinned_rows_keep_what_each_cell_sends_and_receives():
    adata = course(700, 600)
    ours = block(adata, matrix(adata, within_weight=0, n_targets=30), 0, 2)
    exact = onward(*dense_coupling(adata))
    later = adata[adata.obs["day"] == 2].obsm["X_pca"]
    assert (ours > 0).sum(axis=1).max() <= 30
    assert abs(ours @ later - exact @ later).mean() < 0.05
    assert abs(ours.sum(axis=0) / exact.sum(axis=0) - 1).mean() < 0.15


def test_cells_move_one_time_point_on_or_within_their_own():
    adata = course(60, 70, 80)
    walk, days = matrix(adata, source_penalty=1e6), (0, 2, 4)
    flow = [[block(adata, walk, a, b).sum(axis=1).mean() for b in days] for a in days]
    np.testing.assert_allclose(flow, [[0.2, 0.8, 0], [0, 0.2, 0.8], [0, 0, 1]], atol=1e-4)


def test_a_lineage_without_successors_stays_in_its_time_point():
    adata = course(200, 200)
    ending = np.flatnonzero(adata.obs["day"] == 0)[:40]
    adata.obsm["X_pca"][ending] += 10
    assert matrix(adata)[ending][:, ending].sum(axis=1).min() > 0.999


def test_ignores_the_order_of_cells_and_how_times_are_spelt():
    adata = course(90, 80, 70, 60, 50, 40)
    order = np.random.default_rng(1).permutation(adata.n_obs)
    changed = adata[order].copy()
    changed.obs["day"] = pd.Categorical("D" + changed.obs["day"].astype(str))
    np.testing.assert_allclose(matrix(changed), matrix(adata)[order][:, order], atol=1e-6)


def test_a_far_outlier_and_a_lone_cell_get_transitions():
    adata = course(1, 40, 40)
    adata.obsm["X_pca"][np.flatnonzero(adata.obs["day"] == 4)[0]] += 1000
    walk = matrix(adata, within_weight=0)
    np.testing.assert_allclose(block(adata, walk, 0, 2).sum(), 1)
    assert block(adata, walk, 2, 4).sum(axis=0).min() > 0


def test_a_time_point_of_a_few_cells_is_pooled_with_the_one_before():
    adata, cautions = course(60, 60, 3), []
    chain = RealTime().run(adata, fk.context(warn=cautions.append))
    assert "Time 4 has too few cells (3)" in cautions[0]
    adata.obs["day"] = adata.obs["day"].clip(upper=2)
    np.testing.assert_allclose(chain.matrix.toarray(), matrix(adata), atol=1e-6)


def test_given_couplings_replace_the_transport():
    adata = course(30, 40)
    adata.obsp["plan"] = plan = np.random.default_rng(0).random((70, 70))
    given = block(adata, plan, 0, 2)
    forward = block(adata, matrix(adata, couplings="plan"), 0, 2)
    backward = block(adata, matrix(adata, couplings="plan", backward=True), 2, 0)
    np.testing.assert_allclose(forward, 0.8 * given / given.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(backward, 0.8 * (given / given.sum(axis=0)).T)

    adata.obsp["plan"] = np.eye(70)
    with pytest.raises(spec.DataError, match="does not couple the cells at time 0"):
        matrix(adata, couplings="plan")


@pytest.mark.parametrize(
    ("column", "values", "problem"),
    [
        ("day", [np.nan, *[0, 1] * 9, 1], "cells '0' have no time"),
        ("day", 3, "one time point"),
        ("day", np.linspace(0, 1, 20), "20 different times"),
        ("growth", [1] * 19 + [0], "not a positive number in the cells '19'"),
    ],
)
def test_a_bad_course_is_refused_before_computing(column, values, problem):
    adata = course(10, 10)
    adata.obs[column] = values
    with pytest.raises(spec.DataError, match=problem):
        RealTime(growth_key="growth").check(adata)


def test_time_points_past_the_limit_are_refused():
    with pytest.raises(spec.DataError, match="too long"):
        RealTime().check(course(200_001, 200_001))


def test_the_dense_coupling_is_never_held():
    adata = course(10_000, 10_000)
    matrix(course(60, 60))
    tracemalloc.start()
    RealTime().run(adata, fk.context())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000**2 * 4 / 3
