"""Writers of the formats that Cell Ranger and velocyto produce, and a view to compare them by."""

import gzip

import h5py
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp


def ascii_of(names):
    return np.array(list(names), dtype="S")


def gene_ids(adata):
    return [f"ENSG{i:011}" for i in range(adata.n_vars)]


def write_loom(adata, path):
    def write(key, matrix):
        dense = sp.csr_matrix(matrix).T.toarray()
        chunks = tuple(min(64, length) for length in dense.shape)
        file.create_dataset(key, data=dense, chunks=chunks, compression=2)

    with h5py.File(path, "w") as file:
        file.attrs["LOOM_SPEC_VERSION"] = np.bytes_("2.0.1")
        file["col_attrs/CellID"] = ascii_of(adata.obs_names)
        file["row_attrs/Gene"] = ascii_of(adata.var_names)
        file["row_attrs/Accession"] = ascii_of(adata.var.get("gene_ids", gene_ids(adata)))
        for group in ("layers", "row_graphs", "col_graphs"):
            file.create_group(group)
        write("matrix", adata.X)
        for key in filter(None, adata.layers):
            write(f"layers/{key}", adata.layers[key])
    return path


def write_10x_h5(adata, path, types=None):
    matrix = sp.csr_matrix(adata.X)
    arrays = {
        "data": matrix.data.astype(np.int32),
        "indices": matrix.indices.astype(np.int64),
        "indptr": matrix.indptr.astype(np.int64),
        "shape": adata.shape[::-1],
        "barcodes": ascii_of(adata.obs_names),
        "features/id": ascii_of(gene_ids(adata)),
        "features/name": ascii_of(adata.var_names),
        "features/feature_type": ascii_of(types or ["Gene Expression"] * adata.n_vars),
        "features/genome": ascii_of(["GRCh38"] * adata.n_vars),
    }
    with h5py.File(path, "w") as file:
        for key, array in arrays.items():
            file.create_dataset(f"matrix/{key}", data=array, compression=1, shuffle=True)
    return path


def write_10x_mtx(adata, folder, prefix=""):
    folder.mkdir(exist_ok=True)
    pairs = zip(gene_ids(adata), adata.var_names, strict=True)
    features = [f"{gene_id}\t{name}\tGene Expression" for gene_id, name in pairs]
    for name, lines in (("features", features), ("barcodes", adata.obs_names)):
        with gzip.open(folder / f"{prefix}{name}.tsv.gz", "wt") as file:
            file.write("\n".join(lines) + "\n")
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb", compresslevel=1) as file:
        scipy.io.mmwrite(file, sp.csr_matrix(adata.X).astype(int).T, symmetry="general")
    return folder


def counts_of(adata, layer=None):
    """A dense table, whether the matrix is sparse or not."""
    matrix = adata.X if layer is None else adata.layers[layer]
    return pd.DataFrame(sp.csr_matrix(matrix).toarray(), adata.obs_names, adata.var_names)


def write_csv(adata, path):
    counts_of(adata).astype(int).rename_axis("cell").to_csv(path)
