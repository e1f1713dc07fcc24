import numpy as np
import pytest
import scipy.sparse as sp
import scipy.stats

from fatekit.analyses.trends.lineages import Lineage
from fatekit.analyses.trends.significance import change, difference, score_test
from fatekit.numerics.regression import Design

N_CELLS, N_GENES = 2000, 2000


def fork(share):
    """Two lineages that part at time 0.3, and whether each cell joins the first."""
    rng = np.random.default_rng(0)
    time, joins = rng.random(N_CELLS) ** 2, rng.random(N_CELLS) < share
    commitment = 1 / (1 + np.exp(-15 * (time - 0.3)))
    fate = (1 - commitment) * share * rng.uniform(0.5, 1.5, N_CELLS) + commitment * joins
    return Lineage(time, fate), Lineage(time, 1 - fate), joins


def log_counts(mean, n_genes=N_GENES):
    rng = np.random.default_rng(1)
    rates = np.reshape(mean, (-1, 1)) * rng.gamma(2, 0.5, (N_CELLS, n_genes))
    return sp.csr_matrix(np.log1p(rng.poisson(rates)))


def growing_noise(time):
    return np.random.default_rng(1).normal(size=(N_CELLS, N_GENES)) * (0.2 + 2 * time[:, None])


@pytest.mark.parametrize("share", [0.5, 0.1])
@pytest.mark.parametrize("noise", ["growing", 0.3, 3])
def test_null_genes_give_about_five_percent_false_positives(share, noise):
    first, second, _ = fork(share)
    values = growing_noise(first.time) if noise == "growing" else log_counts(noise)
    for table in (change(values, first), difference(values, first, second)):
        assert 0.03 < (table["pval"] < 0.05).mean() < 0.07
        assert (table["pval"] < 0.001).mean() < 0.005


def test_rarely_detected_genes_in_a_rare_lineage_are_no_false_discoveries():
    first, second, _ = fork(0.05)
    values = log_counts(0.02)
    for table in (change(values, first), difference(values, first, second)):
        assert (table["pval"] < 0.05).mean() < 0.07
        assert (table["pval"] < 0.001).mean() < 0.005


def test_a_trend_that_lineages_share_is_a_change_but_no_difference():
    first, second, _ = fork(0.5)
    values = log_counts(0.3 + 3 / (1 + np.exp(-30 * (first.time - 0.5))))
    assert change(values, first)["pval"].max() < 1e-10
    assert 0.03 < (difference(values, first, second)["pval"] < 0.05).mean() < 0.07


def test_the_marker_of_a_rare_lineage_is_found():
    first, second, joins = fork(0.05)
    values = log_counts(0.01 + 3 * (joins & (first.time > 0.4)), n_genes=50)
    assert change(values, first)["pval"].median() < 1e-4
    assert difference(values, first, second)["pval"].max() < 1e-4


def test_the_score_test_of_one_column_is_n_r_squared():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = 0.2 * x + rng.normal(size=200)
    flat = Design(np.arange(200), np.ones((200, 1)), np.ones(200), np.zeros(200, int))
    row = score_test(y[:, None], flat, x[:, None]).iloc[0]
    r = scipy.stats.pearsonr(x, y).statistic
    assert row["statistic"] == pytest.approx(199 * r**2)
    assert row["pval"] == pytest.approx(scipy.stats.chi2.sf(199 * r**2, 1))
    assert row["effect"] == pytest.approx(abs(r) * y.std())


@pytest.mark.filterwarnings("error")
def test_what_cannot_be_tested_gets_no_p_value():
    first, second, _ = fork(0.5)
    values = np.c_[first.time, np.zeros(N_CELLS), 50 * (np.arange(N_CELLS) == 7)]
    assert change(values, first)["pval"].isna().tolist() == [False, True, True]
    assert difference(values, first, first)["pval"].isna().all()
    assert change(values, first.among(np.arange(N_CELLS) < 8))["pval"].isna().all()
    early, late = first.among(first.time < 0.5), second.among(second.time > 0.5)
    assert difference(values, early, late)["pval"].isna().all()
