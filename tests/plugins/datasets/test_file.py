import numpy as np
import pandas as pd
import pytest

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.datasets import File, Pair
from toys import y_shape

ENDS = {"clusters": "clusters", "initial": ("P",), "terminal": ("A", "B")}


@pytest.fixture
def source():
    adata = y_shape()
    is_a = adata.obs["clusters"] == "A"
    adata.obs["stage"] = np.where(adata.obs["time"] > 0.5, "E14.5", "E9.5")
    adata.obs["traced"] = adata.obs["clusters"].where(adata.obs["clusters"] != "P")
    adata.obs["clone"] = 1
    adata.obsm["chances"] = np.column_stack([is_a, ~is_a]).astype(float)
    return spec.Sample((adata,), spec.Truth((spec.InputTruth(),)))


def test_the_truth_moves_out_of_the_data(source):
    declared = File(
        **ENDS,
        transitions={"P": ("A", "B")},
        time="stage",
        destinations="traced",
        fates="chances",
        hide=("obs/clone",),
    )
    sample = declared.run(source, fk.context())
    (adata,), (truth,) = sample.inputs, sample.truth.inputs
    assert not {"stage", "traced", "clone", "chances"} & {*adata.obs, *adata.obsm}
    assert "stage" in source.inputs[0].obs
    assert set(truth.time) == {9.5, 14.5}
    assert truth.transitions == (("P", "A"), ("P", "B"))
    assert (truth.fates["A"] == (truth.clusters == "A")).all()
    assert truth.destinations.isna().equals(truth.clusters == "P")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terminal": ("a",)}, "no cluster 'a'. Did you mean 'A'"),
        ({"transitions": {"P": ("C",)}}, "no cluster 'C'"),
        ({"clusters": "cluster"}, "Did you mean 'clusters'"),
        ({"time": "stages"}, "Did you mean 'stage'"),
        ({"hide": ("obs/clones",)}, "Did you mean 'clone'"),
        ({"destinations": "clusters"}, "no terminal cluster 'P'"),
        ({"terminal": ("A",), "fates": "chances"}, "2 columns"),
    ],
)
def test_a_truth_that_does_not_fit_the_file_is_refused(source, options, message):
    with pytest.raises(spec.DataError, match=message):
        File(**ENDS | options).run(source, fk.context())


def test_names_need_their_column_and_a_file_needs_a_path():
    with pytest.raises(spec.OptionError, match="Set clusters"):
        File(terminal=("A",))
    with pytest.raises(spec.OptionError, match="Set path"):
        File().run(None, fk.context())


def test_a_pair_corresponds_by_name_unless_told_otherwise(source):
    adata = source.inputs[0]
    labels = adata.obs["clusters"], adata.obs["clusters"].cat.rename_categories({"B": "C"})
    truths = tuple(spec.InputTruth(clusters=pd.Series(each)) for each in labels)
    two = spec.Sample((adata, adata), spec.Truth(truths))
    assert sorted(Pair().run(two, fk.context()).truth.pairs) == [("A", "A"), ("P", "P")]
    assert Pair(pairs={"B": "C"}).run(two, fk.context()).truth.pairs == (("B", "C"),)
    with pytest.raises(spec.DataError, match="second input 'B'"):
        Pair(pairs={"B": "B"}).run(two, fk.context())
