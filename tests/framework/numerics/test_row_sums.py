import numpy as np
import pytest
import scipy.sparse as sp

from fatekit.numerics.row_sums import row_sums


@pytest.mark.parametrize("n_rows", [0, 1, 6, 4003])
@pytest.mark.parametrize("n_columns", [7, 1000])  # below and above the size that is compiled
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_matrix])
def test_equals_dense_products(layout, n_columns, n_rows):
    rng = np.random.default_rng(0)
    matrix = np.maximum(rng.random((4500, n_columns), np.float32) - 0.7, 0)
    rows = rng.permutation(4500)[:n_rows]
    factors, weights = rng.random((n_rows, 3)), rng.random(n_rows)
    products, squares, counts = row_sums(layout(matrix), rows, factors, weights)
    chosen = matrix[rows].astype(float)
    np.testing.assert_allclose(products, chosen.T @ factors, rtol=1e-12)
    np.testing.assert_allclose(squares, weights @ chosen**2, rtol=1e-12)
    np.testing.assert_array_equal(counts, (chosen != 0).sum(axis=0))
