import csv
import json

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import fatekit as fk
from fatekit_spec import DataError
from fatekit_spec.codec import fingerprint
from fatekit_spec.needs import slots_of

ODD_NAMES = {"P": "T_1, naïve", "A": "CD4/CD8", "B": "=1+1"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def odd(y, y_pipeline):
    y.obs["clusters"] = y.obs["clusters"].cat.rename_categories(ODD_NAMES)
    y.uns["clusters_colors"] = np.array(["#111111", "#222222", "#333333"])
    y.var_names = ["<script>", "@SUM(A1)"]
    return y, y_pipeline.set({"estimator.terminal": None, "estimator.initial": None}).run(y)


def test_two_runs_in_one_file_come_back_whole(odd, tmp_path):
    adata, first = odd
    second = first.revise({"estimator.n_states": 5})
    first.write_to(adata)
    second.write_to(adata, key_added="fine")
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(tmp_path / "both.h5ad")
    for key, result in [(None, first), ("fine", second)]:
        back = fk.read(tmp_path / "both.h5ad", key)
        pd.testing.assert_frame_equal(back.fates, result.fates)
        pd.testing.assert_frame_equal(back.drivers, result.drivers)
        pd.testing.assert_frame_equal(back.states.table(), result.states.table())
        pd.testing.assert_series_equal(back.states.labels, result.states.labels)
        assert (back.chain.matrix != result.chain.matrix).nnz == 0
        assert (back.colors, back.record) == (result.colors, result.record)
    saved = anndata.read_h5ad(tmp_path / "both.h5ad")
    colors = zip(
        saved.obs["term_states_fwd"].cat.categories,
        saved.uns["term_states_fwd_colors"],
        strict=True,
    )
    assert dict(colors) == {"CD4/CD8": "#111111", "=1+1": "#222222"}


def test_names_stay_text_in_a_spreadsheet(odd, tmp_path):
    odd[1].save(tmp_path, report=False)
    cells = set()
    for table in tmp_path.glob("*.csv"):
        cells |= {c for row in csv.reader(table.read_text("utf-8").splitlines()) for c in row}
    assert {"'=1+1", "'@SUM(A1)", "<script>", "T_1, naïve"} <= cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert pd.read_csv(tmp_path / "drivers.csv")["corr"].min() < 0
    assert set(fk.read(tmp_path).fates) == {"CD4/CD8", "=1+1"}


def test_writing_again_replaces_our_keys_and_keeps_the_users(y, y_pipeline):
    y.obs["pseudotime"] = 7.0
    result = y_pipeline.set({"pseudotime": "dpt"}).run(y)
    result.write_to(y)
    once = slots_of(y)
    result.write_to(y)
    assert slots_of(y) == once
    assert (y.obs["pseudotime_input"] == 7).all()
    np.testing.assert_array_equal(y.obs["pseudotime"], result.pseudotime)
    result.revise({"estimator.terminal": "A"}).write_to(y)
    assert "terminal_lineage_drivers" not in y.varm


def test_a_result_refuses_other_cells(y, y_pipeline):
    result = y_pipeline.run(y)
    with pytest.raises(DataError, match="other cells"):
        result.write_to(y[::-1].copy())
    result.write_to(y)
    with pytest.raises(DataError, match="after the run"):
        fk.read(y[::-1].copy())


def test_filtered_cells_stay_in_the_output_with_nan(tmp_path):
    adata = fk.demo_data()
    is_kept = np.arange(adata.n_obs) % 100 > 0
    adata.X = sp.diags(is_kept, dtype=np.float32) @ adata.X
    result = fk.Pipeline.load("fates").run(adata)
    result.save(tmp_path, report=False)
    saved, back = anndata.read_h5ad(tmp_path / "result.h5ad"), fk.read(tmp_path)
    assert (saved.X != adata.X).nnz == 0
    assert list(saved.obs_names) == list(adata.obs_names)
    np.testing.assert_array_equal(saved.obsm["lineages_fwd"], result.fates)
    np.testing.assert_array_equal(back.fates.notna().all(axis=1), is_kept)
    np.testing.assert_allclose(saved.obsp["T_fwd"].sum(axis=1), 1)
    assert (back.data.X != result.data.X).nnz == 0
    assert abs(back.chain.matrix - result.chain.matrix).max() == 0
    np.testing.assert_allclose(back.revise({}).fates, result.fates, atol=1e-4)


def test_a_failed_save_leaves_the_earlier_output_whole(y, y_pipeline, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    result = y_pipeline.run(y)
    result.save(tmp_path, report=False)
    before = contents(tmp_path)
    monkeypatch.setattr(pd.DataFrame, "to_csv", full_disk)
    with pytest.raises(OSError, match="No space"):
        result.revise({"estimator.terminal": "A"}).save(tmp_path, report=False)
    assert contents(tmp_path) == before


def test_a_new_run_removes_stale_tables_and_never_the_users_files(y, y_pipeline, tmp_path):
    (tmp_path / "states.csv").write_text("mine")
    y_pipeline.run(y).save(tmp_path, report=False)
    fk.Pipeline(kernel="connectivity").run(y).save(tmp_path, report=False)
    assert sorted(contents(tmp_path)) == ["result.h5ad", "run.json", "states.old.csv"]
    assert (tmp_path / "states.old.csv").read_text() == "mine"


def test_an_alignment_comes_back_whole(tmp_path):
    result = fk.Pipeline.load("align").run(fk.demo_data(1), fk.demo_data(2))
    result.save(tmp_path, report=False)
    back = fk.read(tmp_path)
    assert back.alignment.summary() == json.loads((tmp_path / "alignment.json").read_text())
    for name, table in result.alignment.tables().items():
        assert fingerprint(back.alignment.tables()[name]) == fingerprint(table)
    assert back[1].trajectory.parents == result[1].trajectory.parents
    saved = anndata.read_h5ad(tmp_path / "result_2.h5ad")
    assert saved.obs["aligned_pseudotime"].notna().mean() > 0.9


def test_a_newer_format_is_refused(y, y_pipeline, tmp_path):
    y_pipeline.run(y).save(tmp_path, report=False)
    record = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(record | {"format": 99}))
    with pytest.raises(DataError, match="upgrade fatekit"):
        fk.read(tmp_path)


@pytest.mark.needs("cellrank")
def test_cellrank_opens_the_result_and_plots_it(tmp_path):
    import matplotlib

    matplotlib.use("agg")
    import cellrank

    result = fk.Pipeline.load("fates").run(fk.demo_data())
    result.save(tmp_path, report=False)
    adata = anndata.read_h5ad(tmp_path / "result.h5ad")
    gpcca = cellrank.estimators.GPCCA.from_adata(adata, obsp_key="T_fwd")
    assert list(gpcca.fate_probabilities.names) == list(result.fates)
    np.testing.assert_array_equal(gpcca.fate_probabilities.X, result.fates)
    assert list(gpcca.initial_states.cat.categories) == ["Progenitor"]
    for which in ("all", "initial", "terminal"):
        gpcca.plot_macrostates(which, basis="pca")
    gpcca.plot_fate_probabilities(basis="pca")
    gpcca.plot_coarse_T()
    cellrank.pl.circular_projection(adata, keys="clusters")
    cellrank.pl.aggregate_fate_probabilities(adata, mode="bar", cluster_key="clusters")
    adata.X = adata.layers["fatekit_expression"]
    theirs = gpcca.compute_lineage_drivers()["Beta_corr"]
    ours = result.drivers.query("state == 'Beta'").set_index("gene")["corr"]
    np.testing.assert_allclose(theirs[ours.index], ours, atol=1e-5)
