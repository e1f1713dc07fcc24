import numpy as np
import scipy.sparse as sp

from fatekit_plugins.estimators._lumping import lump
from toys import chain_of, forward_chain, y_shape


def test_groups_are_compact_and_keep_all_the_flow():
    adata = y_shape(n_cells=2000)
    matrix = forward_chain(adata).matrix
    groups, flow = lump(matrix, 200)
    members = np.eye(flow.shape[0])[groups]
    assert 200 <= flow.shape[0] <= 220
    np.testing.assert_allclose(flow.toarray(), members.T @ (matrix @ members))
    assert adata.obs["time"].groupby(groups).std().median() < 0.04


def test_a_small_closed_population_stays_apart():
    parts = [forward_chain(y_shape(n_cells=2000)).matrix, sp.csr_matrix(np.ones((3, 3)))]
    matrix = sp.block_diag(parts).tolil()
    matrix[0, -1] = 0.1
    groups, _ = lump(chain_of(matrix).matrix, 100)
    assert not set(groups[-3:]) & set(groups[:-3])


def test_one_way_edges_are_lumped_too():
    weights = np.random.default_rng(0).random(999)
    groups, _ = lump(chain_of(sp.diags([weights, 1], [1, 0], (1000, 1000))).matrix, 100)
    assert groups.max() < 110
