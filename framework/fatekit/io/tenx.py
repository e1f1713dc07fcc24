"""Cell Ranger's matrices, of any version: one HDF5 file, or Matrix Market with two lists."""

import csv
import glob
import re
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec

from .files import open_text
from .matrices import annotated

PART = re.compile(r"(.*)(matrix\.mtx|barcodes\.tsv|features\.tsv|genes\.tsv)(\.gz)?")
"""The three files of a matrix share a prefix, which GEO fills with the sample's name."""

EXPRESSION = "Gene Expression"


def read_h5(file: h5py.File) -> AnnData:
    """Read the genes of every genome. Cell Ranger 2 and older keep a group for each."""
    genomes = [_genome(group) for group in file.values() if f"{group.name}/barcodes" in file]
    if not genomes:
        raise spec.DataError(
            f"It is HDF5, but not h5ad, loom or a 10x matrix: it holds {spec.sample_of(file)}."
        )
    if len(genomes) == 1:
        return genomes[0]
    joined = anndata.concat(genomes, axis="var", join="outer")
    return annotated(joined.X.tocsr(), joined.obs, joined.var)


def _genome(group: h5py.Group) -> AnnData:
    def texts(key: str) -> spec.Array:
        return np.asarray(group[key].asstr("utf-8")[()])

    if "features" in group:
        features = [texts(f"features/{key}") for key in ("id", "name", "feature_type")]
    else:
        features = [texts("genes"), texts("gene_names")]
    n_features, n_cells = group["shape"][()]
    parts = (group["data"].astype(np.float32)[()], group["indices"][()], group["indptr"][()])
    matrix = scipy.sparse.csr_matrix(parts, (n_cells, n_features))
    return _genes_only(matrix, texts("barcodes"), features)


def _genes_only(matrix: spec.Sparse, barcodes: spec.Array, features: list[spec.Array]) -> AnnData:
    """Drop antibodies, guides and peaks. `features` has ids, then perhaps names and types."""
    var = pd.DataFrame({"gene_ids": features[0]}, index=features[:2][-1])
    if len(features) > 2 and 0 < (is_gene := features[2] == EXPRESSION).sum() < len(var):
        matrix, var = matrix[:, is_gene], var[is_gene]
    return annotated(matrix, pd.DataFrame(index=barcodes), var)


def is_part(path: Path) -> bool:
    """Whether this is one of the lists beside a matrix, and not a table like `top_genes.tsv`."""
    match = PART.fullmatch(path.name)
    return match is not None and any(path.parent.glob(f"{glob.escape(match[1])}matrix.mtx*"))


def read_mtx(path: Path) -> AnnData:
    """Read a matrix, given its folder or any one of its three files."""
    from scipy.io import mmread  # Slow to import, and no other format needs it.

    if path.is_dir():
        path = _only_matrix(path)
    prefix = match[1] if (match := PART.fullmatch(path.name)) else ""
    matrix_path = path if ".mtx" in path.suffixes else _part(path, prefix, "matrix.mtx")
    barcodes = _columns(_part(path, prefix, "barcodes.tsv"))[0]
    features = _columns(_part(path, prefix, "features.tsv", "genes.tsv"))
    matrix = scipy.sparse.csr_matrix(mmread(matrix_path, spmatrix=False).T, dtype=np.float32)
    if matrix.shape != (len(barcodes), len(features[0])):
        raise spec.DataError(
            f"The matrix has {matrix.shape[1]:,} rows and {matrix.shape[0]:,} columns, but the "
            f"lists beside it name {len(features[0]):,} genes and {len(barcodes):,} barcodes. "
            "Genes belong in rows, and the lists have no header."
        )
    return _genes_only(matrix, barcodes, features)


def _only_matrix(folder: Path) -> Path:
    # Cell Ranger 2 has a subfolder for each genome.
    found = sorted(folder.glob("*.mtx*")) or sorted(folder.glob("*/*.mtx*"))
    if not found:
        raise spec.DataError("It is a folder with no zarr store or 10x matrix. Name a file in it.")
    if len(found) > 1:
        names = spec.sample_of(path.relative_to(folder) for path in found)
        raise spec.DataError(f"It holds several matrices: {names}. Name one of them.")
    return found[0]


def _part(sibling: Path, prefix: str, *names: str) -> Path:
    candidates = [sibling.with_name(prefix + name + end) for name in names for end in ("", ".gz")]
    for candidate in candidates:
        if candidate.exists():
            return candidate
    raise spec.DataError(f"A 10x matrix is three files, and {candidates[0]} is missing.")


def _columns(path: Path) -> list[spec.Array]:
    with open_text(path) as lines:
        rows = filter(None, csv.reader(lines, delimiter="\t"))
        return [np.array(column, dtype=object) for column in zip(*rows, strict=True)]
