"""One way in for every format."""

import warnings
from pathlib import Path
from typing import get_args

import anndata
import h5py
from anndata import AnnData

import fatekit_spec as spec
from fatekit.memory import require_room

from . import h5ad, tenx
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
    return open_data(path, annotations, merge, genes, with_layers=True)[0]


def open_data(
    path: PathLike,
    annotations: PathLike | None = None,
    merge: PathLike | None = None,
    genes: Orientation | None = None,
    *,
    with_layers: bool = False,
) -> tuple[AnnData, h5ad.StoredLayers | None]:
    """Do as `read_data`, but where the format allows, leave the layers in the file."""
    if genes is not None and genes not in get_args(Orientation):
        raise spec.OptionError(f"genes must be 'rows' or 'columns', not {genes!r}.")
    # Mistakes in the other arguments come to light before the large file is read.
    second = None if merge is None else existing(merge)
    table = None if annotations is None else read_text_table(annotations)
    with warnings.catch_warnings():
        # anndata remarks on old layouts as it updates them, and on repeated names.
        warnings.simplefilter("ignore")
        adata, stored = _read(existing(path), genes, with_layers or second is not None)
        if second is not None:
            adata = merged(adata, _read(second, genes, with_layers=True)[0], second)
        if table is not None:
            annotate(adata, table)
    return adata, stored


def _read(
    path: Path, genes: Orientation | None, with_layers: bool
) -> tuple[AnnData, h5ad.StoredLayers | None]:
    suffix = extension(path)
    with reading(path, f"a {suffix} file" if suffix else "a data set"):
        require_format(path)
        if suffix in HDF5:
            adata, stored = _read_hdf5(path, with_layers)
        else:
            adata, stored = _read_format(path, suffix, genes), None
        if 0 in adata.shape:
            raise spec.DataError(f"It has {adata.n_obs} cells and {adata.n_vars} genes.")
        return adata, stored


def _read_format(path: Path, suffix: str, genes: Orientation | None) -> AnnData:
    if suffix == ".zarr":
        return anndata.read_zarr(path)
    if path.is_dir() or suffix == ".mtx" or tenx.is_part(path):
        return tenx.read_mtx(path)
    if suffix in TEXT:
        return read_expression(path, genes)
    raise spec.DataError(FORMATS)


def _read_hdf5(path: Path, with_layers: bool) -> tuple[AnnData, h5ad.StoredLayers | None]:
    if path.suffix.lower() == ".gz":
        raise spec.DataError("It is gzipped. Unpack it first.")
    with h5py.File(path) as file:
        if h5ad.is_current_layout(file) and not with_layers:
            return h5ad.read_without_layers(file), h5ad.StoredLayers.of(file)
        if "obs" in file:
            require_room(h5ad.size_in_memory([file]), "Its content")
            return anndata.read_h5ad(path), None
        return read_loom(file) if "row_attrs" in file else tenx.read_h5(file), None
