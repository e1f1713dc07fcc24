"""Checking for room before HDF5 writes, since it crashes the process when a write fails."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

from fatekit_spec import DataError
from fatekit_spec.needs import GROUPS

_HEADER = 4096  # more than HDF5 spends on describing one entry


def size_on_disk(part: Any) -> int:
    """Return a little more than the bytes that an AnnData, or a part of one, takes in an h5ad."""
    if isinstance(part, AnnData):
        raw = [part.raw.X, part.raw.var, part.raw.varm] if part.raw else []
        return sum(map(size_on_disk, [part.X, *(getattr(part, name) for name in GROUPS), *raw]))
    if isinstance(part, Mapping):
        return _HEADER + sum(map(size_on_disk, part.values()))
    if isinstance(part, pd.DataFrame):
        return _HEADER * (1 + part.shape[1]) + int(part.memory_usage(deep=True).sum())
    if scipy.sparse.issparse(part):
        return sum(map(size_on_disk, (part.data, part.indices, part.indptr)))
    is_text = hasattr(part, "dtype") and part.dtype.kind in "OU"
    if hasattr(part, "nbytes") and not is_text:  # ragged arrays too, which NumPy cannot hold
        return _HEADER + int(part.nbytes)
    return _HEADER + sum(map(sys.getsizeof, np.asarray(part, object).flat))


def require_disk(path: Path, size: int) -> None:
    """Refuse a file that the disk has no room for, or that is larger than files may be."""
    try:
        if size > (free := shutil.disk_usage(path.parent).free):
            raise OSError(f"only {free / 1e6:,.0f} MB are free")
        with path.open("wb") as file:
            file.truncate(size)
    except OSError as error:
        raise DataError(
            f"There is no room for the {size / 1e6:,.0f} MB of {path.name}: {error}. "
            "Free some space, or choose another output. Earlier results are untouched."
        ) from None
