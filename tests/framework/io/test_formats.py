import gzip
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

import fatekit_spec as spec
from benchmarks.formats import counts_of, write_10x_h5, write_10x_mtx, write_loom
from fatekit.io import expression, loom, read_data

WRITERS = {
    "a.h5ad": lambda adata, path: adata.write_h5ad(path),
    "a.loom": write_loom,
    "a.h5": write_10x_h5,
    "a.csv.gz": lambda adata, path: adata.to_df().to_csv(path),
    "a.zarr": lambda adata, path: adata.write_zarr(path),
    "folder": write_10x_mtx,
    "genes_in_rows.tsv": lambda adata, path: adata.to_df().T.to_csv(path, sep="\t"),
    "write_table.txt": lambda adata, path: adata.to_df().T.to_csv(path, sep=" ", index_label=False),
    "german.csv": lambda adata, path: adata.to_df().to_csv(path, sep=";", decimal=","),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_counts(cells, tmp_path, monkeypatch, name):
    for module in (expression, loom):
        monkeypatch.setattr(module, "BLOCK", 100)
    WRITERS[name](cells, tmp_path / name)
    pd.testing.assert_frame_equal(counts_of(read_data(tmp_path / name)), cells.to_df())


@pytest.mark.parametrize("name", ["a.h5ad", "a.loom", "a.h5", "a.csv.gz"])
def test_a_truncated_file_is_named(cells, tmp_path, name):
    path = tmp_path / name
    WRITERS[name](cells, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(spec.DataError, match=f"{name}.*cut short"):
        read_data(path)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("10x_1.2.0/filtered_gene_bc_matrices", (12, 343)),
        ("10x_1.2.0/filtered_gene_bc_matrices/hg19_chr21/genes.tsv", (12, 343)),
        ("10x_1.2.0/filtered_gene_bc_matrices_h5.h5", (12, 343)),
        ("10x_1.2.0/multiple_genomes.h5", (12, 686)),
        ("10x_3.0.0/filtered_feature_bc_matrix/matrix.mtx.gz", (1107, 507)),
        ("L1_DRG_20_example.loom", (20, 20)),
        ("sim_gorin22_spliced_unspliced.loom", (2000, 100)),
        ("dentategyrus_100_raw_scvelo.h5ad", (100, 13913)),
        ("dentategyrus_50_cellrank.h5ad", (50, 143)),
        ("pbmc68k_reduced_oldformat.h5ad", (700, 765)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_real_files_open_quietly(shared, name, shape):
    assert read_data(shared / "data/formats" / name).shape == shape


@pytest.mark.parametrize("name", ["filtered_feature_bc_matrix", "filtered_feature_bc_matrix.h5"])
def test_cell_ranger_output_reads_as_in_scanpy(shared, name):
    import scanpy

    folder = shared / "data/formats/10x_3.0.0"
    expected = scanpy.read_10x_mtx(folder / "filtered_feature_bc_matrix")
    adata = read_data(folder / name)
    pd.testing.assert_frame_equal(adata.to_df(), expected.to_df())
    assert adata.var["gene_ids"].tolist() == expected.var["gene_ids"].tolist()


def test_antibodies_are_left_out_and_repeated_genes_told_apart(cells, tmp_path):
    cells.var_names = ["Actb", "CD4", "Gcg", "Gcg", "Sst"]
    types = ["Gene Expression", "Antibody Capture", *["Gene Expression"] * 3]
    adata = read_data(write_10x_h5(cells, tmp_path / "a.h5", types))
    assert list(adata.var_names) == ["Actb", "Gcg", "Gcg-1", "Sst"]
    np.testing.assert_array_equal(adata.X.toarray(), cells.X[:, [0, 2, 3, 4]])


def test_matrices_from_geo_share_a_folder(cells, tmp_path):
    write_10x_mtx(cells[:10], tmp_path, "GSM1_")
    write_10x_mtx(cells[10:], tmp_path, "GSM2_")
    assert read_data(tmp_path / "GSM2_matrix.mtx.gz").n_obs == 60
    with pytest.raises(spec.DataError, match="several matrices: 'GSM1_matrix"):
        read_data(tmp_path)
    (tmp_path / "GSM2_barcodes.tsv.gz").replace(tmp_path / "GSM1_barcodes.tsv.gz")
    with pytest.raises(spec.DataError, match=r"GSM2_barcodes\.tsv is missing"):
        read_data(tmp_path / "GSM2_matrix.mtx.gz")
    with pytest.raises(spec.DataError, match=r"10 columns.* 60 barcodes"):
        read_data(tmp_path / "GSM1_matrix.mtx.gz")


def test_where_names_do_not_tell_the_orientation_is_asked_for(save):
    path = save(",x,y,z\na,1,2,3\nb,4,5,6\n")
    with pytest.raises(spec.DataError, match=r"rows \('a', 'b'\) or its columns \('x'"):
        read_data(path)
    assert read_data(path, genes="rows").to_df().loc["z"].to_dict() == {"a": 3, "b": 6}
    assert read_data(path, genes="columns").to_df().loc["b", "x"] == 4
    with pytest.raises(spec.OptionError, match="not 'row'"):
        read_data(path, genes="row")


def test_genes_that_excel_made_dates_of_are_named(save, caplog):
    read_data(save("gene,x,y\n1-Mar,1,2\nGcg,3,4\n"))
    assert "'1-Mar'" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "gene,x,y\nGcg,1,2\nSst,3,NA\n", "Line 3, column 'y', has 'NA'"),
        ("a.csv", "cell,Gcg,type\nc1,1,Alpha\n", "column 'type', has 'Alpha'"),
        ("a.csv", "gene,x,y\nGcg,1,2\nTotal,1,2\n", "Remove the sums"),
        ("a.csv", "0,0,1\n2,0,4\n3,1,1\n", "starts with a row of numbers"),
        ("a.csv", "Gcg,0,0,1\nSst,2,0,4\n", "header holds values"),
        ("a.csv", "gene,x,y\n", "no rows"),
        ("a.csv", "<html>Not found</html>", "no rows|one column"),
        ("a.h5ad", "<html>Not found</html>", r"not a \.h5ad file"),
        ("a.loom.gz", gzip.compress(b"loom", mtime=0), "Unpack it"),
        ("a.rds", "R", "R object"),
        ("a.xlsx", "PK", "workbook"),
        ("a.pdf", "%PDF", r"fatekit reads \.h5ad"),
    ],
)
def test_a_wrong_file_names_the_cause(save, name, content, message):
    with pytest.raises(spec.DataError, match=message):
        read_data(save(content, name))


def test_an_h5ad_from_a_newer_anndata_is_one_message(cells, tmp_path):
    cells.write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "a") as file:
        file["X"].attrs["encoding-version"] = "99.0"
    with pytest.raises(spec.DataError, match=r"a\.h5ad.*99\.0"):
        read_data(tmp_path / "a.h5ad")


def test_other_hdf5_is_refused(tmp_path):
    with h5py.File(tmp_path / "molecule_info.h5", "w") as file:
        file["umi"] = [1, 2]
    with pytest.raises(spec.DataError, match="it holds 'umi'"):
        read_data(tmp_path / "molecule_info.h5")


def test_a_missing_file_suggests_the_nearest(save):
    with pytest.raises(spec.DataError, match=r"Did you mean 'pancreas\.h5ad'"):
        read_data(save("x", "pancreas.h5ad").with_name("pancreas.h5a"))


def test_h5ad_imports_no_large_library_beyond_anndata(cells, tmp_path):
    cells.write_h5ad(tmp_path / "a.h5ad")
    script = (
        "import sys, anndata, attrs, lazy_loader, psutil, xxhash, fatekit.io;"
        "before = set(sys.modules);"
        "fatekit.io.read_data(sys.argv[1]); print(*set(sys.modules) - before)"
    )
    added = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.h5ad"], text=True)
    packages = {module.partition(".")[0] for module in added.split()}
    assert packages - sys.stdlib_module_names <= {"fatekit", "fatekit_spec"}
