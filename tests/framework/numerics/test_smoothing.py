import numpy as np
import scipy.sparse as sp

from fatekit.numerics.smoothing import NeighborMeans


def test_a_cell_counts_once_and_its_neighbours_equally():
    graph = sp.csr_matrix([[0, 0.1, 0.9, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
    means = NeighborMeans(graph)(np.array([[3], [6], [9], [1]]))
    np.testing.assert_allclose(means.ravel(), [6, 4.5, 6, 1])
