import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import scipy.stats

import fatekit as fk
import fatekit_spec as spec
import toys
from fatekit.analyses.fates import Fates


def states_of(labels, terminal=None):
    memberships = pd.get_dummies(labels, dtype=float).rename(columns=str)
    terminal = list(memberships) if terminal is None else terminal
    return spec.States(memberships=memberships, labels=labels, terminal=terminal)


def states_at(chain, terminal=None, **positions):
    labels = pd.Series(pd.Categorical([None] * len(chain.cells), list(positions)), chain.cells)
    for name, cells in positions.items():
        labels.iloc[cells] = name
    return states_of(labels, terminal)


@pytest.fixture(scope="module")
def pancreas(reference):
    weights = 0.8 * reference.obsp["ref_velocity"] + 0.2 * reference.obsp["ref_connectivity"]
    chain = spec.Chain.from_weights(weights, reference.obs_names)
    return chain, states_of(reference.obs["ref_terminal"])


@pytest.mark.parametrize("n", [300, 5000])
def test_line_has_closed_form_fates_and_times(n):
    chain = toys.line(n)
    states = states_at(chain, left=0, right=-1)
    found = Fates(absorption_times=True).run(chain, states, fk.context())
    node = np.arange(n)
    np.testing.assert_allclose(found.probabilities["right"], node / (n - 1), atol=1e-8, rtol=0)
    expected = np.where(node > 0, ((n - 1) ** 2 - node**2) / 3, np.nan)
    np.testing.assert_allclose(found.absorption_times["right"], expected, rtol=1e-6, atol=1e-6)


def test_fates_and_times_match_cellrank(pancreas, reference):
    found = Fates(absorption_times=True).run(*pancreas, fk.context())
    np.testing.assert_allclose(found.probabilities, reference.obsm["ref_fates"], atol=1e-7, rtol=0)
    times = reference.obsm["ref_absorption_times"].replace(np.inf, np.nan)
    np.testing.assert_allclose(found.absorption_times, times, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("method", ["entropy", "kl"])
def test_priming_is_a_rescaled_entropy(pancreas, method):
    found = Fates(priming=method).run(*pancreas, fk.context())
    fates = found.probabilities.to_numpy().T
    mean = fates.mean(axis=1, keepdims=True)
    score = scipy.stats.entropy(fates, mean) if method == "kl" else -scipy.stats.entropy(fates)
    np.testing.assert_allclose(found.priming, (score - score.min()) / np.ptp(score), atol=1e-9)


@pytest.mark.needs("cellrank")
def test_priming_matches_cellrank(pancreas):
    from cellrank import Lineage

    found = Fates(priming="entropy").run(*pancreas, fk.context())
    lineage = Lineage(found.probabilities.to_numpy(), names=list(found.probabilities))
    np.testing.assert_allclose(found.priming, lineage.priming_degree("entropy"), atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_fates_of_a_strongly_directed_chain_are_probabilities(seed):
    adata = toys.y_shape(seed)
    chain = fk.kernel("pseudotime", time_key="time").run(adata)
    obs = adata.obs.reset_index()
    ends = {name: obs[obs["clusters"] == name]["time"].nlargest(10).index for name in "AB"}
    fates = Fates().run(chain, states_at(chain, **ends), fk.context()).probabilities
    assert ((fates >= 0) & (fates <= 1)).all(axis=None)
    np.testing.assert_allclose(fates.sum(axis=1), 1)


def test_a_component_without_a_terminal_state_gets_no_fate():
    chain = toys.chain_of(sp.block_diag([toys.line(5).matrix, np.ones((2, 2))]))
    cautions = []
    found = Fates().run(chain, states_at(chain, a=0, b=4), fk.context(warn=cautions.append))
    np.testing.assert_allclose(found.probabilities["b"], [0, 0.25, 0.5, 0.75, 1, np.nan, np.nan])
    assert list(found.priming.isna()) == [False] * 5 + [True] * 2
    (caution,) = cautions
    assert "'c5', 'c6'" in caution


def test_walks_that_get_stranded_are_not_counted():
    chain, cautions = toys.line(5), []
    found = Fates().run(chain, states_at(chain, a=0), fk.context(warn=cautions.append))
    np.testing.assert_allclose(found.probabilities["a"], [1, 1, 1, 1, np.nan])
    np.testing.assert_allclose(found.priming, [1, 1, 1, 1, np.nan])
    assert "75.00%" in cautions[1]


def test_fates_towards_an_intermediate_state():
    chain = toys.line(9)
    states = states_at(chain, ["a", "c"], a=0, b=4, c=8)
    found = Fates(towards=("b", "a", "c")).run(chain, states, fk.context())
    expected = 1 - abs(np.arange(9) - 4) / 4
    np.testing.assert_allclose(found.probabilities["b"], expected, atol=1e-9)
    with pytest.raises(spec.OptionError, match=r"Did you mean 'b'.*add_terminal"):
        Fates(towards=("B",)).run(chain, states, fk.context())
