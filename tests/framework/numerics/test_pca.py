import numpy as np
import pytest
import scipy.sparse as sp

from fatekit.numerics import pca


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix, sp.csc_matrix])
@pytest.mark.parametrize("limit", ["_WIDEST_COVARIANCE", "_MOST_CELLS_IN_DOUBLE", "_BLOCK_ENTRIES"])
def test_scores_equal_those_of_the_svd_beyond_each_limit(monkeypatch, form, limit):
    monkeypatch.setattr(pca, limit, 10)
    counts = np.random.default_rng(0).poisson(np.geomspace(0.1, 100, 40), (120, 40))
    columns = np.arange(1, 40, 2)
    left, values, _ = np.linalg.svd(counts[:, columns] - counts[:, columns].mean(axis=0))
    scores = pca.principal_components(form(counts), 5, columns)
    np.testing.assert_allclose(np.abs(scores), np.abs(left[:, :5] * values[:5]), atol=1e-3)


def test_there_are_no_more_components_than_the_data_has():
    assert pca.principal_components(np.eye(4, 9), 30).shape == (4, 3)
    assert pca.principal_components(np.eye(9, 4), 30).shape == (9, 4)
