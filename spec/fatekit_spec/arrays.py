"""Names for the array types that cross the contract."""

from typing import Any, TypeAlias

import numpy.typing as npt
import scipy.sparse

Array: TypeAlias = npt.NDArray[Any]
Sparse: TypeAlias = scipy.sparse.csr_matrix
Matrix: TypeAlias = Array | Sparse
