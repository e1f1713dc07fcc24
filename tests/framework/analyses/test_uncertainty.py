import attrs
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fatekit as fk
import fatekit_spec as spec
from fatekit.analyses.uncertainty.draws import Sampler
from fatekit.analyses.uncertainty.matching import match_states, recovery
from fatekit_plugins.datasets import Simulated
from fatekit_plugins.estimators import GPCCA

FATES = ["Alpha", "Beta", "Gamma"]
FEW_DRAWS = {"n_draws": 10, "n_state_draws": 0}


def run(n_cells=500, depth=5, changes=None):
    sample = Simulated(n_cells=n_cells, depth=depth).run(None, fk.context(seed=0))
    draws = {"uncertainty": {"n_draws": 40, "n_state_draws": 0}, "estimator.terminal": FATES}
    pipeline = fk.Pipeline.load("fates", draws | {"trend_fitter": False} | (changes or {}))
    return pipeline.run(sample.inputs[0]), sample.truth.inputs[0].fates


@pytest.fixture(scope="module")
def simulated():
    return run(n_cells=800, changes={"uncertainty.n_state_draws": 5})


def blocks(cells, terminal=(), **states):
    """States that each lead in a range of cells, and are represented by its first five."""
    memberships = pd.DataFrame({name: np.isin(cells, own) for name, own in states.items()}, cells)
    memberships = memberships.mul(1 - np.asarray(cells) / 1000, axis=0).rename(index=str)
    labels = spec.states.core_cells(memberships, 5)
    return spec.States(memberships=memberships, labels=labels, terminal=terminal)


def test_intervals_hold_the_estimate_and_mostly_the_true_fate(simulated):
    result, truth = simulated
    lower, upper = result.uncertainty.lower, result.uncertainty.upper
    assert ((lower >= 0) & (lower <= result.fates) & (result.fates <= upper)).all(axis=None)
    assert ((lower - 0.01 <= truth) & (truth <= upper + 0.01)).mean(axis=None) > 0.85
    assert result.uncertainty.width.mean(axis=None) < 0.35


@pytest.mark.parametrize("worse", [{"n_cells": 200}, {"n_cells": 800, "depth": 0.5}])
def test_intervals_widen_with_fewer_or_noisier_cells(simulated, worse):
    widths = [result.uncertainty.width.mean(axis=None) for result, _ in (simulated, run(**worse))]
    assert widths[1] > 1.2 * widths[0]


def test_real_states_and_drivers_have_support_and_others_have_none(simulated):
    uncertainty = simulated[0].uncertainty
    assert (uncertainty.states["support"][FATES] >= 0.8).all()
    alpha = uncertainty.drivers.query("state == 'Alpha'").set_index("gene")["support"]
    assert alpha.iloc[0] == 1
    assert alpha.sum() == pytest.approx(20)
    assert alpha.filter(regex="Housekeeping|Beta").max() == 0


def test_a_passing_stage_that_is_declared_terminal_has_no_support(simulated):
    changes = {"estimator.add_terminal": ["Early Alpha"], "uncertainty.n_draws": 10}
    support = simulated[0].revise(changes).uncertainty.states["support"]
    assert support["Early Alpha"] == 0
    assert support["Beta"] >= 0.8


def test_states_are_matched_by_their_cells_and_not_their_names():
    whole = blocks(range(100), ["a", "rare"], a=range(50), rare=range(50, 60), b=range(60, 100))
    drawn = blocks(range(0, 100, 2), ["a", "b"], a=range(60, 100), b=range(60))
    assert match_states(whole, drawn) == {"a": "b", "b": "a"}
    assert recovery(whole, drawn).to_dict("list") == {
        "found": [True, False, True],
        "support": [True, False, False],
    }


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csc_matrix])
def test_a_draw_halves_every_state_and_takes_velocities_from_drawn_neighbours(
    y, y_pipeline, container
):
    result = y_pipeline.run(y)
    y.layers["velocity"] = container(np.indices(y.shape)[0])
    draw = Sampler(y, result.chain, result.states).draw(np.random.default_rng(0))
    assert result.states.labels.iloc[draw.cells].value_counts().tolist() == [15, 15, 15]
    assert len(draw.cells) == y.n_obs // 2
    donors = scipy.sparse.csr_matrix(draw.with_velocities(y).layers["velocity"]).toarray()[:, 0]
    is_near = y.obsp["connectivities"].toarray() + np.eye(y.n_obs) > 0
    assert is_near[np.arange(y.n_obs), donors].all()
    assert np.isin(donors, draw.cells).all()
    assert y.layers["velocity"][7, 0] == 7


def test_a_kernel_without_velocities_serves_and_cells_without_a_fate_get_no_interval(y, y_pipeline):
    graph = y.obsp["connectivities"].tolil()
    graph[0, :] = graph[:, 0] = 0
    y.obsp["connectivities"] = graph.tocsr()
    y.obs.loc["c0", "clusters"] = "P"
    changes = {"uncertainty": FEW_DRAWS, "estimator.n_states": 4, "preprocessor": []}
    uncertainty = y_pipeline.set(changes).run(y).uncertainty
    assert not uncertainty.drew_velocities
    assert uncertainty.width.isna().any(axis=1).tolist() == [True] + [False] * (y.n_obs - 1)


def test_an_estimator_that_fails_on_draws_gives_no_support_and_a_caution(y, y_pipeline):
    @attrs.frozen
    class Choosy(spec.Estimator):
        name = "choosy"

        def run(self, chain, context):
            if len(chain.cells) < y.n_obs:
                raise spec.DataError("Too few cells.")
            return GPCCA(n_states=3).run(chain, context)

    changes = {"estimator": {"use": Choosy}, "uncertainty.n_draws": 10}
    result = y_pipeline.set(changes).run(y)
    assert (result.uncertainty.states["found"] == 0).all()
    assert any("failed in 10 of 10 draws" in note for note in result.record.notes)


def test_the_seed_decides_the_draws(y, y_pipeline):
    pipeline = y_pipeline.set({"uncertainty": FEW_DRAWS})
    first, again, other = (pipeline.set({"seed": s}).run(y).uncertainty.lower for s in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("change", "is_reused"),
    [
        ({"pseudotime.use": "dpt"}, True),
        ({"kernel.connectivity.weight": 0.5}, False),
        ({"estimator.terminal": ["B", "A"]}, False),
        ({"drivers.clusters": ["A", "B"]}, False),
    ],
)
def test_it_is_reused_only_while_its_inputs_stay(y, y_pipeline, change, is_reused):
    result = y_pipeline.set({"uncertainty": FEW_DRAWS}).run(y)
    assert (result.revise(change).uncertainty is result.uncertainty) == is_reused


def test_it_is_saved_and_read_back(simulated, tmp_path):
    result, _ = simulated
    result.save(tmp_path, report=False)
    again = fk.read(tmp_path).uncertainty.tables()
    assert len(again) == 3
    for name, table in result.uncertainty.tables().items():
        pd.testing.assert_frame_equal(again[name], table)
        assert (tmp_path / f"{name}.csv").is_file()


@pytest.mark.parametrize(("level", "is_cautioned"), [(0.95, True), (0.9, False)])
def test_too_few_draws_for_the_level_are_a_caution(y, y_pipeline, level, is_cautioned):
    draws = {"n_draws": 19, "n_state_draws": 0, "confidence_level": level}
    notes = y_pipeline.run(y).revise({"uncertainty": draws}).record.notes
    assert any("covers only 90.0%" in note for note in notes) == is_cautioned


def test_too_many_draws_are_refused(y, y_pipeline):
    with pytest.raises(spec.OptionError, match="GiB"):
        y_pipeline.set({"uncertainty.n_draws": 10**8}).run(y)
