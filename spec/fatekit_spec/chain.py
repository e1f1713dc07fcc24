"""The result of a kernel."""

from typing import Self

import attrs
import numpy as np
import pandas as pd
import scipy.sparse

from .arrays import Matrix, Sparse
from .errors import require, sample_of

ROW_SUM_TOLERANCE = 1e-8


def _as_csr(matrix: Matrix) -> Sparse:
    csr = scipy.sparse.csr_matrix(matrix, dtype=np.float64)
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def _row_sums(matrix: Sparse) -> Matrix:
    return matrix @ np.ones(matrix.shape[1])


@attrs.frozen(eq=False, repr=False)
class Chain:
    """A Markov chain on cells: `matrix[i, j]` is the chance that cell i moves to cell j."""

    matrix: Sparse = attrs.field(converter=_as_csr)
    cells: pd.Index
    backward: bool = attrs.field(default=False, kw_only=True)
    """Whether the chain runs against time."""

    details: dict[str, float | str] = attrs.field(factory=dict, kw_only=True)
    """What the kernel chose from the data, such as a scale."""

    def __attrs_post_init__(self) -> None:
        count = len(self.cells)
        require(
            self.matrix.shape == (count, count),
            f"the matrix has shape {self.matrix.shape} for {count} cells",
        )
        require(self.matrix.data.min(initial=0) >= 0, "the matrix has negative or NaN entries")
        wrong = ~(np.abs(_row_sums(self.matrix) - 1) <= ROW_SUM_TOLERANCE)
        require(
            not wrong.any(),
            f"the rows of cells {sample_of(self.cells[wrong])} do not sum to 1; "
            "Chain.from_weights normalises them",
        )

    @classmethod
    def from_weights(cls, weights: Matrix, cells: pd.Index, *, backward: bool = False) -> Self:
        """Normalise non-negative edge weights by row. A cell with no edges stays where it is."""
        matrix = _as_csr(weights)
        totals = _row_sums(matrix)
        if (stuck := totals == 0).any():
            matrix = matrix + scipy.sparse.diags(stuck.astype(float), format="csr")
            totals[stuck] = 1
        data = matrix.data / np.repeat(totals, np.diff(matrix.indptr))
        normalized = scipy.sparse.csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)
        return cls(normalized, cells, backward=backward)

    def __repr__(self) -> str:
        direction = "backward" if self.backward else "forward"
        return f"Chain({len(self.cells):,} cells, {self.matrix.nnz:,} transitions, {direction})"
