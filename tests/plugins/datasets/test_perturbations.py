import attrs
import numpy as np
import pytest

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.datasets import Noise, RemoveBranch, Simulated, Split, Subsample


@pytest.fixture(scope="module")
def source():
    return Simulated(n_cells=600, n_genes=60, depth=50).run(None, fk.context())


def changed(source, *steps):
    for step in steps:
        source = step.run(source, fk.context())
    return source


def test_noise_has_its_size_and_leaves_counts_as_counts(source):
    before, after = source.inputs[0], changed(source, Noise(sd=3)).inputs[0]
    for old, new in ((before.X, after.X), (before.layers["unspliced"], after.layers["unspliced"])):
        old, new = old.toarray(), new.toarray()
        assert (new - old)[old > 15].std() == pytest.approx(3, rel=0.1)
        assert new.min() == 0
        assert (new == new.round()).all()


def test_a_subsample_keeps_its_truth_and_loses_the_graph(source):
    prepared = fk.Pipeline(kernel="connectivity").run(source.inputs[0]).data
    sample = changed(attrs.evolve(source, inputs=(prepared,)), Subsample(share=0.9))
    cells = sample.inputs[0].obs_names
    assert len(cells) == 540
    assert sample.truth.inputs[0].time.equals(source.truth.inputs[0].time[cells])
    assert not sample.inputs[0].obsp


def test_halves_share_no_cell_and_differ_by_the_batch_effect(source):
    sample = changed(source, Split(batch_effect=0.5))
    first, second = sample.inputs
    assert sorted([*first.obs_names, *second.obs_names]) == sorted(source.inputs[0].obs_names)
    assert first.n_obs == second.n_obs
    assert set(sample.truth.pairs) == {(name, name) for name in first.obs["clusters"]}
    folds = second.X.sum(axis=0) / source.inputs[0][second.obs_names].X.sum(axis=0)
    assert np.log(folds).std() == pytest.approx(0.5, rel=0.25)


def test_a_removed_branch_leaves_the_second_input_and_its_truth(source):
    sample = changed(source, Split(), RemoveBranch(cluster="Beta"))
    first, second = (set(adata.obs["clusters"]) for adata in sample.inputs)
    assert first - second == {"Early Beta", "Beta"}
    assert {pair[0] for pair in sample.truth.pairs} == second
    truth = sample.truth.inputs[1]
    assert truth.terminal == tuple(truth.fates) == ("Alpha", "Gamma")
    assert set(truth.destinations.dropna()) == {"Alpha", "Gamma"}


def test_neighbours_take_the_place_of_a_removed_cluster(source):
    def without(part, cluster):
        return changed(source, RemoveBranch(part=part, cluster=cluster)).truth.inputs[0]

    assert ("Progenitor", "Early Beta") in without("inner", "Pre-Beta-Gamma").transitions
    assert without("root", None).initial == ("Early Alpha", "Pre-Beta-Gamma")
    shortened = without("leaf", "Alpha")
    assert shortened.terminal == ("Beta", "Gamma", "Early Alpha")
    assert shortened.fates is None


def test_what_cannot_be_changed_is_refused(source):
    with pytest.raises(spec.DataError, match="no branch 'Progenitor'"):
        changed(source, RemoveBranch(cluster="Progenitor"))
    with pytest.raises(spec.DataError, match="Declare clusters"):
        changed(attrs.evolve(source, truth=spec.Truth((spec.InputTruth(),))), RemoveBranch())
    with pytest.raises(spec.DataError, match="its source has 2"):
        changed(source, Split(), Split())
