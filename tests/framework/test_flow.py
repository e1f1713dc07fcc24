import numpy as np
import pytest

import fatekit_spec as spec
from fatekit.analyses.flow import project, random_walks
from toys import chain_of, forward_chain, line, y_shape


def test_walks_take_each_transition_as_often_as_the_chain_says():
    chain = chain_of(np.array([[1, 0, 3], [2, 2, 0], [1, 8, 1]]))
    walks = random_walks(chain, n_walks=400)
    counts = np.zeros((3, 3))
    np.add.at(counts, (walks[:, :-1], walks[:, 1:]), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(shares, chain.matrix.toarray(), atol=0.01)
    assert shares[0, 1] == shares[1, 2] == 0


def test_walks_end_at_their_stops_as_in_the_gamblers_ruin():
    walks = random_walks(line(20), "c6", stops=["c5", "c9"], n_walks=4000, n_steps=200)
    assert set(walks[:, 0]) == {6}
    assert set(walks[:, -1]) == {5, 9}
    assert (walks[:, -1] == 9).mean() == pytest.approx(1 / 4, abs=0.02)


def test_the_seed_decides_the_walks():
    first, again, other = (random_walks(line(20), rng=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_unknown_cells_are_refused():
    with pytest.raises(spec.DataError, match="no cells named 'c99'"):
        random_walks(line(20), ["c1", "c99"])


def test_a_drift_along_a_line_gives_arrows_of_that_drift():
    chain = chain_of(3 * np.eye(10, k=1) + np.eye(10, k=-1))
    arrows = project(chain, np.outer(np.arange(10), [3, 4]))
    np.testing.assert_allclose(arrows[1:-1], np.tile([0.3, 0.4], (8, 1)))


def test_a_walk_without_direction_gives_no_arrows():
    adata = y_shape()
    np.testing.assert_allclose(project(forward_chain(adata, bias=1), adata.X), 0, atol=1e-12)


def test_only_cells_without_coordinates_get_nan():
    adata = y_shape()
    adata.X[4] = np.nan
    arrows = project(forward_chain(adata), adata.X)
    assert np.flatnonzero(np.isnan(arrows).any(axis=1)).tolist() == [4]


def test_an_embedding_of_other_cells_is_refused():
    with pytest.raises(spec.DataError, match="20 cells"):
        project(line(20), np.zeros((19, 2)))


@pytest.mark.needs("cellrank")
def test_arrows_equal_cellranks_up_to_its_plotting_scale(reference):
    from cellrank.kernels import PrecomputedKernel
    from cellrank.kernels.utils import TmatProjection

    adata = reference.copy()
    adata.obsm["X_flat"] = embedding = adata.obsm["X_pca"][:, :2].astype(float)
    matrix, graph = adata.obsp["ref_pseudotime_hard"], adata.obsp["connectivities"]
    TmatProjection(PrecomputedKernel(matrix, adata=adata), "flat").project(connectivities=graph)
    ours = project(spec.Chain(matrix, adata.obs_names), embedding, graph)
    theirs = adata.obsm["T_fwd_flat"]
    np.testing.assert_allclose(ours / abs(ours).max(), theirs / abs(theirs).max(), atol=1e-6)
