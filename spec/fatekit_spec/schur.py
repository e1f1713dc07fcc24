"""The result of a solver's partial Schur decomposition."""

import attrs
import numpy as np

from .arrays import Array
from .errors import require


@attrs.frozen(eq=False)
class Schur:
    """An orthonormal basis with `matrix @ vectors == vectors @ form`.

    `form` is sorted and quasi upper triangular, so the first m columns are invariant too,
    unless m splits a conjugate pair.
    """

    vectors: Array
    form: Array

    def __attrs_post_init__(self) -> None:
        size = self.vectors.shape[1]
        require(self.form.shape == (size, size), f"the form must be {size} x {size}")
        require(np.isfinite(self.vectors).all(), "the Schur vectors are not finite")

    def splits_pair(self, count: int) -> bool:
        """Whether the first `count` vectors hold only one half of a conjugate pair."""
        return bool(0 < count < len(self.form) and self.form[count, count - 1] != 0)

    @property
    def eigenvalues(self) -> Array:
        """The complex eigenvalues, in the order of the vectors."""
        values = self.form.diagonal().astype(complex)
        pairs: Array = np.flatnonzero(self.form.diagonal(-1))[:, None] + [0, 1]
        blocks = self.form[pairs[:, :, None], pairs[:, None, :]]
        values[pairs] = np.sort_complex(np.linalg.eigvals(blocks))[:, ::-1]
        return values
