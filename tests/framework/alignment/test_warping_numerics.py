import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from tslearn.metrics import dtw

import fatekit_spec as spec
from fatekit.numerics import warping
from fatekit.numerics.groups import group_totals
from fatekit.numerics.profiles import smooth_profiles

LENGTHS = st.integers(1, 40)


@given(LENGTHS, LENGTHS, st.sampled_from([1, 33]))
def test_distances_of_columns_equal_those_of_tslearn(n, m, genes):
    first, second = np.split(np.random.default_rng(n).normal(size=(n + m, genes)), [n])
    expected = [dtw(one, other) for one, other in zip(first.T, second.T, strict=True)]
    np.testing.assert_allclose(warping.column_distances(first, second), expected, rtol=1e-12)


@pytest.mark.parametrize("block", [20, warping.BLOCK_ENTRIES])
@given(n=LENGTHS, m=LENGTHS)
def test_the_path_is_as_cheap_as_that_of_tslearn(block, n, m):
    first, second = np.split(np.random.default_rng(m).integers(3, size=(n + m, 2)) / 2, [n])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warping, "BLOCK_ENTRIES", block)
        path = warping.warping_path(first, second)
    assert path[[0, -1]].tolist() == [[0, 0], [n - 1, m - 1]]
    assert set(map(tuple, np.diff(path, axis=0))) <= {(0, 1), (1, 0), (1, 1)}
    cost = np.linalg.norm(first[path[:, 0]] - second[path[:, 1]])
    assert cost == pytest.approx(dtw(first, second))


def test_too_many_cells_are_refused():
    times = pd.Series(np.zeros(60_000))
    with pytest.raises(spec.DataError, match="60,000 by 60,000"):
        warping.require_few_pairs(times, times)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_matrix, sp.csc_matrix])
def test_group_totals_equal_those_of_pandas(layout):
    rng = np.random.default_rng(0)
    values, codes = rng.poisson(1, (9000, 4)).astype(float), rng.integers(-1, 3, 9000)
    totals, kept = group_totals(layout(values), codes, 3), pd.DataFrame(values)[codes >= 0]
    np.testing.assert_allclose(totals.means, kept.groupby(codes[codes >= 0]).mean())
    np.testing.assert_allclose(totals.deviation, kept.std(ddof=0))
    np.testing.assert_array_equal(totals.detected, (kept != 0).sum())


def test_a_straight_line_is_smoothed_to_itself_up_to_its_ends():
    times = np.append(np.linspace(2, 5, 1000), np.nan)
    profiles = smooth_profiles(np.nan_to_num(times)[:, None], times)
    assert profiles.times[[0, -1]].tolist() == [2, 5]
    np.testing.assert_allclose(profiles.values[:, 0], profiles.times, atol=0.005)


def test_noise_is_not_amplified_across_a_gap_in_time():
    times = np.r_[np.linspace(0, 1, 200), np.linspace(9, 10, 200)]
    noise = np.random.default_rng(0).normal(size=(400, 200))
    assert smooth_profiles(noise, times).values.std(axis=1).max() < 0.3
