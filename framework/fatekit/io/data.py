"""One way in for every format."""

import warnings
from pathlib import Path
from typing import get_args

import anndata
import h5py
from anndata import AnnData

import fatekit_spec as spec

from . import tenx
from .expression import Orientation, read_expression
from .files import PathLike, existing, extension, reading, require_format
from .joining import annotate, merged
from .loom import read_loom
from .tables import read_text_table

HDF5 = (".h5ad", ".loom", ".h5", ".hdf5")
TEXT = (".csv", ".tsv", ".txt", ".tab")

FORMATS = "fatekit reads .h5ad, .zarr, .loom, 10x .h5 and .mtx, .csv, .tsv and .txt."


def read_data(
    path: PathLike,
    *,
    annotations: PathLike | None = None,
    merge: PathLike | None = None,
    genes: Orientation | None = None,
) -> AnnData:
    """Read cells x genes from h5ad, zarr, loom, 10x h5 or mtx, CSV or TSV.

    Args:
        path: The file, or the folder of a zarr store or a 10x matrix.
        annotations: A table with a row for each cell. Its columns go into obs, by cell name.
        merge: A second file of the same cells, such as velocyto's loom. The cells in both are
            kept, and gain the layers, obs and obsm that only it has.
        genes: Whether a CSV or TSV file has genes in "rows" or "columns", if its names do not tell.

    Raises:
        DataError: A file is missing, damaged or ambiguous, or the files do not belong together.
    """
    if genes is not None and genes not in get_args(Orientation):
        raise spec.OptionError(f"genes must be 'rows' or 'columns', not {genes!r}.")
    # Mistakes in the other arguments come to light before the large file is read.
    second = None if merge is None else existing(merge)
    table = None if annotations is None else read_text_table(annotations)
    with warnings.catch_warnings():
        # anndata remarks on old layouts as it updates them, and on repeated names.
        warnings.simplefilter("ignore")
        adata = _read(existing(path), genes)
        if second is not None:
            adata = merged(adata, _read(second, genes), second)
        if table is not None:
            annotate(adata, table)
    return adata


def _read(path: Path, genes: Orientation | None) -> AnnData:
    suffix = extension(path)
    with reading(path, f"a {suffix} file" if suffix else "a data set"):
        require_format(path)
        adata = _read_format(path, suffix, genes)
        if 0 in adata.shape:
            raise spec.DataError(f"It has {adata.n_obs} cells and {adata.n_vars} genes.")
        return adata


def _read_format(path: Path, suffix: str, genes: Orientation | None) -> AnnData:
    if suffix in HDF5:
        return _read_hdf5(path)
    if suffix == ".zarr":
        return anndata.read_zarr(path)
    if path.is_dir() or suffix == ".mtx" or tenx.is_part(path):
        return tenx.read_mtx(path)
    if suffix in TEXT:
        return read_expression(path, genes)
    raise spec.DataError(FORMATS)


def _read_hdf5(path: Path) -> AnnData:
    if path.suffix.lower() == ".gz":
        raise spec.DataError("It is gzipped. Unpack it first.")
    with h5py.File(path) as file:
        if "obs" in file:
            return anndata.read_h5ad(path)
        if "row_attrs" in file:
            return read_loom(file)
        return tenx.read_h5(file)
