import pytest

import fatekit as fk
from fatekit_plugins.datasets import Simulated


@pytest.mark.needs("harmonypy")
def test_batches_mix_in_the_graph():
    adata = Simulated(n_cells=400, replicates=2, batch_effect=1.0).run(None, fk.context()).inputs[0]
    batches = adata.obs["batch"].to_numpy()

    def share_across(*steps):
        pipeline = fk.Pipeline(preprocessor=["normalize", *steps], kernel="connectivity")
        starts, ends = pipeline.run(adata).data.obsp["connectivities"].nonzero()
        return (batches[starts] != batches[ends]).mean()

    assert share_across("neighbors") < 0.01
    assert share_across("neighbors", "harmonypy", "neighbors") > 0.1
