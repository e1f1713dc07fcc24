import anndata
import numpy as np
import pandas as pd
import pytest

import fatekit_spec as spec
from benchmarks.formats import counts_of, write_loom
from fatekit.io import read_data


@pytest.fixture
def h5ad(cells, tmp_path):
    cells.obs["clusters"] = pd.Categorical(["old"] * cells.n_obs)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


def from_velocyto(cells, sample="run"):
    """The cells and genes in reverse, under velocyto's names, with unspliced = X + 1."""
    loom = anndata.AnnData(cells.to_df().iloc[::-1, ::-1])
    loom.obs_names = [f"{sample}:{name[:16]}x" for name in loom.obs_names]
    loom.layers["unspliced"] = loom.X + 1
    return loom


def test_a_loom_is_merged_by_barcode_and_gene(cells, h5ad, tmp_path, caplog):
    loom = write_loom(from_velocyto(cells[5:, :4]), tmp_path / "a.loom")
    adata = read_data(h5ad, merge=loom)
    expected = (cells[5:].to_df() + 1).assign(Neurog3=np.float32(0))
    pd.testing.assert_frame_equal(counts_of(adata, "unspliced"), expected)
    assert "Left out 5 of 70 cells" in caplog.text
    assert "1 of 5 genes" in caplog.text


def test_a_loom_takes_clusters_and_embeddings_from_the_second_file(cells, tmp_path):
    cells.obs["clusters"] = pd.Categorical(cells.X[:, 0].astype(str))
    cells.obsm["X_umap"] = cells.X[:, :2]
    cells.write_h5ad(tmp_path / "a.h5ad")
    loom = write_loom(from_velocyto(cells), tmp_path / "a.loom")
    adata = read_data(loom, merge=tmp_path / "a.h5ad")
    counts = counts_of(adata)
    np.testing.assert_array_equal(adata.obsm["X_umap"], counts[["Actb", "Ins1"]])
    np.testing.assert_array_equal(adata.obs["clusters"].astype(float), counts["Actb"])


def test_a_barcode_in_two_samples_goes_to_its_own(cells, tmp_path):
    first, second = cells[:40].copy(), cells[35:].copy()
    second.X = second.X + 100
    second.obs_names = second.obs_names.str.replace("-1", "-2")
    anndata.concat([first, second]).write_h5ad(tmp_path / "a.h5ad")
    looms = anndata.concat([from_velocyto(second, "ko"), from_velocyto(first, "wt")])
    adata = read_data(tmp_path / "a.h5ad", merge=write_loom(looms, tmp_path / "a.loom"))
    assert adata.n_obs == 75
    pd.testing.assert_frame_equal(counts_of(adata, "unspliced"), counts_of(adata) + 1)


def test_a_loom_of_another_sample_is_refused(cells, tmp_path):
    cells[:37].copy().write_h5ad(tmp_path / "a.h5ad")
    loom = write_loom(from_velocyto(cells[34:]), tmp_path / "a.loom")
    with pytest.raises(spec.DataError, match=r"The data has '[ACGT]+-1'.*that file has 'run:"):
        read_data(tmp_path / "a.h5ad", merge=loom)


def test_a_second_file_that_adds_nothing_is_refused(h5ad):
    with pytest.raises(spec.DataError, match="no layer, obs column or embedding"):
        read_data(h5ad, merge=h5ad)


def rows(cells, pattern, rename=str):
    """A line for each cell, last first."""
    lines = [pattern.format(rename(name), i) for i, name in enumerate(cells.obs_names)]
    return "\n".join(reversed(lines)) + "\n"


@pytest.mark.parametrize(
    ("header", "pattern", "rename"),
    [
        ("barcode,clusters,day", "{0},type {1},{1}", str),
        ("Day;CLUSTERS;Barcode", "{1};type {1};{0}", str.lower),
        ("clusters\tday", "{0}\ttype {1}\t{1}", lambda name: name.replace("-", ".")),
        (",cell,clusters,day", "{1},{0},type {1},{1}", lambda name: f"E15_{name[:16]}"),
        ("barcode,clusters,day\n-,-,days", "{0},type {1},{1}", str),
    ],
)
def test_annotations_are_joined_by_name(cells, h5ad, save, header, pattern, rename):
    table = save(f"{header}\n{rows(cells, pattern, rename)}")
    obs = read_data(h5ad, annotations=table).obs.rename(columns={"Day": "day"})
    assert obs.to_dict("list") == {
        "clusters": [f"type {i}" for i in range(70)],
        "day": list(range(70)),
    }


def test_cells_without_a_row_stay_and_are_counted(cells, h5ad, save, caplog):
    obs = read_data(h5ad, annotations=save("cell,day\n" + rows(cells[:60], "{},{}"))).obs
    np.testing.assert_array_equal(obs["day"], [*range(60), *[np.nan] * 10])
    assert "10 of 70 cells" in caplog.text


@pytest.mark.parametrize(
    ("usual", "odd", "message"),
    [("Alpha", "alpha", "letter case"), ("4", "about 4", "not as numbers, because of 'about 4'")],
)
def test_likely_typos_are_named(cells, h5ad, save, caplog, usual, odd, message):
    text = f"cell,x\n{cells.obs_names[0]},{odd}\n" + rows(cells[1:], "{}," + usual)
    assert read_data(h5ad, annotations=save(text)).obs["x"].iloc[0] == odd
    assert message in caplog.text


@pytest.mark.parametrize(
    ("header", "patterns", "message"),
    [
        ("", ["{},type"], "Add a header"),
        ("cell,type\n", ["{},A", "{},B"], "rows that disagree"),
        ("cell,type\n", ["c{1},A"], "Only 0 cells.*that file has 'c69'"),
        ("cell\n", ["{}"], "one of annotations"),
    ],
)
def test_annotations_that_cannot_be_joined(cells, h5ad, save, header, patterns, message):
    text = header + "".join(rows(cells, pattern) for pattern in patterns)
    with pytest.raises(spec.DataError, match=message):
        read_data(h5ad, annotations=save(text))
