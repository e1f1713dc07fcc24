"""Loom files, from velocyto, loompy, scanpy, Seurat or Bioconductor."""

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from fatekit_spec import Array, Sparse

from .matrices import BLOCK, annotated, stack_sparse

CELL_NAMES = ("CellID", "obs_names", "cell_names", "colnames")
GENE_NAMES = ("Gene", "var_names", "gene_names", "rownames", "Accession")


def read_loom(file: h5py.File) -> AnnData:
    """Read the matrix, the layers and the attributes. Graphs are left out."""
    n_genes, n_cells = file["matrix"].shape
    obs, obsm = _attributes(file["col_attrs"], CELL_NAMES, n_cells)
    var, varm = _attributes(file["row_attrs"], GENE_NAMES, n_genes)
    if "_X" in obs and "_Y" in obs:  # velocyto's copy of Cell Ranger's embedding
        obsm["X_tsne"] = np.column_stack([obs.pop("_X"), obs.pop("_Y")])
    var = var.rename(columns={"Accession": "gene_ids"})
    adata = annotated(_cells_by_genes(file["matrix"]), obs, var)
    adata.obsm.update(obsm)
    adata.varm.update(varm)
    for name, layer in file.get("layers", {}).items():
        adata.layers[name] = _cells_by_genes(layer)
    return adata


def _attributes(
    group: h5py.Group, name_keys: tuple[str, ...], count: int
) -> tuple[pd.DataFrame, dict[str, Array]]:
    """Return the one-dimensional attributes as a table, and the others by name."""
    arrays = {
        key: (item.asstr("utf-8") if h5py.check_string_dtype(item.dtype) else item)[()]
        for key, item in group.items()
    }
    names = next((arrays.pop(key) for key in name_keys if key in arrays), range(count))
    table = pd.DataFrame({key: array for key, array in arrays.items() if array.ndim == 1}, names)
    return table, {key: array for key, array in arrays.items() if array.ndim > 1}


def _cells_by_genes(matrix: h5py.Dataset) -> Sparse:
    n_genes, n_cells = matrix.shape
    # Whole chunks at a time, so that none is decompressed twice.
    chunk = matrix.chunks[0] if matrix.chunks else 1
    step = chunk * max(BLOCK // (chunk * n_cells), 1)
    return stack_sparse(matrix[i : i + step] for i in range(0, n_genes, step)).T.tocsr()
