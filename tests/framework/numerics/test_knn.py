import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fatekit.numerics import knn


@given(st.integers(2, 600), st.integers(1, 9), st.integers(1, 40))
def test_the_exact_search_equals_brute_force_even_with_ties(n_points, dimensions, count):
    points = np.random.default_rng(n_points).integers(0, 6, (n_points, dimensions))
    found, distances = knn.nearest_neighbors(points, count)
    all_pairs = cdist(points, points)
    np.fill_diagonal(all_pairs, np.inf)
    np.testing.assert_allclose(distances, np.sort(all_pairs)[:, :-1][:, :count], rtol=1e-6)
    np.testing.assert_allclose(distances, np.take_along_axis(all_pairs, found, 1), rtol=1e-6)


SHAPES = {
    "noise": lambda rng, n: rng.normal(size=(n, 30)),
    "noisy line": lambda rng, n: rng.normal(size=(n, 30)) + 10 * rng.random((n, 1)),
    "islands": lambda rng, n: (
        rng.normal(size=(n, 30)) + 9 * rng.normal(size=(n // 20, 30)).repeat(20, 0)
    ),
    "duplicates": lambda rng, n: rng.normal(size=(n // 100, 5)).repeat(100, 0),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_approximate_search_finds_nearly_all_neighbours(shape):
    points = SHAPES[shape](np.random.default_rng(0), knn.EXACT_UP_TO + 1000)
    found, _ = knn.nearest_neighbors(points, 29)
    all_pairs = cdist(points[::53], points)
    radius = np.sort(all_pairs)[:, 29:30]
    assert (np.take_along_axis(all_pairs, found[::53], 1) <= radius).mean() >= 0.98
    assert np.diff(np.sort(np.c_[np.arange(len(points)), found])).all(), "a point is listed twice"
