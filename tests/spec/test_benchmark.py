import pandas as pd
import pytest

import fatekit_spec as spec
from fatekit_spec.benchmark import InputTruth
from toys import y_shape


def test_the_truth_follows_a_subset_of_the_cells():
    adata = y_shape()
    truth = InputTruth(time=adata.obs["time"], terminal=("A", "B"))
    subset = adata[[7, 3]]
    with pytest.raises(spec.InvalidResultError, match="'time' list other cells"):
        spec.Sample((subset,), spec.Truth((truth,)))
    sample = spec.Sample((subset,), spec.Truth((truth.of_cells(subset.obs_names),)))
    assert sample.truth.inputs[0].time.tolist() == subset.obs["time"].tolist()
    assert sample.truth.inputs[0].terminal == ("A", "B")


def test_true_fates_are_probabilities():
    with pytest.raises(spec.InvalidResultError, match="sum to 1"):
        InputTruth(fates=pd.DataFrame({"A": [0.5], "B": [0.2]}))
