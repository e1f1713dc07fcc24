"""Building an AnnData from the pieces that other formats hold."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData
from anndata.utils import make_index_unique

from fatekit_spec import Array, Sparse

BLOCK = 2**22
"""About this many entries of a dense matrix are in memory at a time."""


def stack_sparse(blocks: Iterable[Array]) -> Sparse:
    """Return dense blocks of rows as one single-precision CSR matrix."""
    return scipy.sparse.vstack([_sparse(block) for block in blocks], format="csr")


def _sparse(block: Array) -> Sparse:
    # Several times faster than SciPy's conversion, which goes through coordinates.
    values, (height, width) = block.ravel(), block.shape
    filled = np.flatnonzero(values != 0)
    starts = np.searchsorted(filled, np.arange(height + 1) * width)
    parts = (values[filled].astype(np.float32), filled % width, starts)
    return scipy.sparse.csr_matrix(parts, block.shape)


def annotated(matrix: Sparse, obs: pd.DataFrame, var: pd.DataFrame) -> AnnData:
    """Return the AnnData, with repeated names told apart: `Gene`, `Gene-1`."""
    obs, var = (
        table.set_axis(make_index_unique(table.index.astype(str).rename(None)))
        for table in (obs, var)
    )
    return AnnData(matrix, obs, var)
