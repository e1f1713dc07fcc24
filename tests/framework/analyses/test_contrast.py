import numpy as np
import pytest
import scipy.stats

from fatekit.analyses.compare.contrast import contrast


def groups(*sizes):
    return np.repeat([0.0, 1.0], sizes), np.ones((sum(sizes), 1))


def expected(test, effect, level=0.9):
    return np.column_stack([effect, *test.confidence_interval(level), test.pvalue])


@pytest.mark.parametrize("size", [2, 3, 6])
def test_groups_of_one_size_give_students_test(size):
    control, treated = np.random.default_rng(size).normal(size=(2, size, 5))
    student = expected(scipy.stats.ttest_ind(treated, control), (treated - control).mean(axis=0))
    found = contrast(np.vstack([control, treated]), *groups(size, size), 0.9)
    np.testing.assert_allclose(found, student, atol=1e-8)


def test_pairs_give_the_paired_test_and_a_sample_without_a_partner_is_ignored():
    control, treated = np.random.default_rng(0).normal(size=(2, 4, 5))
    paired = expected(scipy.stats.ttest_rel(treated, control), (treated - control).mean(axis=0))
    values = np.vstack([control, treated, np.full(5, 99)])
    pairs = np.eye(5)[[0, 1, 2, 3, 0, 1, 2, 3, 4]]
    np.testing.assert_allclose(contrast(values, groups(4, 5)[0], pairs, 0.9), paired, atol=1e-8)


def test_a_small_noisy_group_does_not_inflate_false_positives():
    values = np.random.default_rng(0).normal(size=(13, 5000))
    values[10:] *= 3
    student = scipy.stats.ttest_ind(values[10:], values[:10]).pvalue
    assert np.mean(student < 0.05) > 0.2
    assert np.mean(contrast(values, *groups(10, 3), 0.95)[:, 3] < 0.05) < 0.09


@pytest.mark.parametrize("sizes", [(1, 1), (4, 1)])
def test_a_group_of_one_has_an_effect_and_nothing_else(sizes):
    values = np.arange(sum(sizes), dtype=float)[:, None]
    effect, *rest = contrast(values, *groups(*sizes), 0.95)[0]
    assert effect == pytest.approx(values[-1, 0] - values[:-1].mean())
    assert np.isnan(rest).all()


def test_a_constant_is_not_tested():
    assert np.isnan(contrast(np.full((6, 1), 0.3), *groups(3, 3), 0.95)[0, 3])
