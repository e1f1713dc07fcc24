import attrs
import pytest

import fatekit as fk
import fatekit_spec as spec
from fatekit.bench import hints
from fatekit_plugins.datasets import Simulated, Split


@pytest.fixture(scope="module")
def sample():
    sample = Simulated(n_cells=200, n_genes=50).run(None, fk.context())
    obs, truth = sample.inputs[0].obs, sample.truth.inputs[0]
    obs["copy_of_clusters"], obs["true_time"] = truth.clusters.astype(str), truth.time
    return sample


def blinded(sample, **document):
    document = {"kernel": [{"use": "velocity"}]} | document
    pipeline, inputs = hints.blinded(document, fk.Registry.discover(), sample)
    return pipeline.to_dict(), list(inputs[0].obs)


def test_whatever_repeats_the_truth_is_hidden(sample):
    assert blinded(sample)[1] == ["day"]
    assert "clusters" in sample.inputs[0].obs


def test_labels_are_given_to_a_pipeline_that_asks(sample):
    assert blinded(sample, cluster_key="clusters")[1] == ["clusters", "day"]
    document, columns = blinded(sample, estimator={"use": "gpcca", "terminal": "$terminal"})
    assert document["estimator"]["terminal"] == ["Alpha", "Beta", "Gamma"]
    assert columns == ["clusters", "day"]


def test_a_root_cell_is_the_earliest_of_each_input_and_reveals_no_labels(sample):
    halves = Split().run(sample, fk.context())
    document, columns = blinded(halves, pseudotime={"root": "$root_cell"})
    assert document["pseudotime"]["root"] == [t.time.idxmin() for t in halves.truth.inputs]
    assert columns == ["day"]


def test_a_hint_that_is_not_known_is_refused(sample):
    unknown = attrs.evolve(sample, truth=spec.Truth((spec.InputTruth(),)))
    with pytest.raises(spec.DataError, match=r"asks for \$initial"):
        blinded(unknown, cluster_key="day", pseudotime={"root": "$initial"})


def test_pooling_keeps_each_cell_with_its_truth(sample):
    pooled = hints.pooled(Split().run(sample, fk.context()))
    (adata,), (truth,) = pooled.inputs, pooled.truth.inputs
    assert adata.obs["input"].value_counts().to_dict() == {"1": 100, "2": 100}
    assert (truth.time == adata.obs["true_time"]).all()
    assert blinded(pooled)[1] == ["day", "input"]
