"""The kernels connectivity, precomputed, pseudotime and cytotrace."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.kernels import Connectivity, CytoTrace, Precomputed, Pseudotime
from toys import y_shape


def matrix(kernel, adata):
    return kernel.run(adata, fk.context()).matrix.toarray()


def normalized(weights):
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("key", "kernel"),
    [
        ("ref_connectivity", Connectivity()),
        ("ref_connectivity", Precomputed(matrix="connectivities", density_normalize=True)),
        ("ref_pseudotime_hard", Pseudotime(time_key="ref_dpt")),
        ("ref_pseudotime_soft", Pseudotime(time_key="ref_dpt", scheme="soft")),
    ],
)
def test_equals_cellrank(reference, key, kernel):
    assert abs(kernel.run(reference, fk.context()).matrix - reference.obsp[key]).max() < 1e-5


def test_connectivity_without_density_normalisation_is_the_plain_walk():
    adata = y_shape()
    expected = normalized(adata.obsp["connectivities"].toarray())
    np.testing.assert_allclose(matrix(Connectivity(density_normalize=False), adata), expected)


def test_cytotrace_is_the_pseudotime_kernel_on_cellranks_score(reference):
    ours = matrix(CytoTrace(layer="Ms"), reference)
    expected = matrix(Pseudotime(time_key="ref_cytotrace"), reference)
    # Rounding may swap the times of two neighbours.
    assert (abs(ours - expected).max(axis=1) < 1e-5).mean() > 0.995


@pytest.mark.parametrize("scheme", ["hard", "soft"])
class TestPseudotime:
    @given(seed=st.integers(0, 1000))
    def test_ignores_the_order_of_cells_and_the_unit_of_time(self, scheme, seed):
        adata, kernel = y_shape(seed), Pseudotime(time_key="time", scheme=scheme)
        order = np.random.default_rng(seed).permutation(adata.n_obs)
        changed = adata[order].copy()
        changed.obs["time"] = 24 * changed.obs["time"] + 5
        np.testing.assert_allclose(matrix(kernel, changed), matrix(kernel, adata)[order][:, order])

    @pytest.mark.parametrize("backward", [False, True])
    def test_drifts_with_time_or_against_it(self, scheme, backward):
        adata = y_shape()
        times = adata.obs["time"].to_numpy()
        walk = matrix(Pseudotime(time_key="time", scheme=scheme, backward=backward), adata)
        assert ((walk @ times < times) == backward).mean() > 0.8

    def test_density_normalisation_weighs_cells_down_by_their_degree(self, scheme):
        adata = y_shape()
        plain, corrected = (
            matrix(Pseudotime(time_key="time", scheme=scheme, density_normalize=flag), adata)
            for flag in (False, True)
        )
        degrees = adata.obsp["connectivities"].toarray().sum(axis=0)
        np.testing.assert_allclose(corrected, normalized(plain / degrees))

    def test_a_cell_without_time_is_named_and_has_no_direction(self, scheme):
        adata, cautions = y_shape(), []
        adata.obs.loc["c3", "time"] = np.nan
        kernel = Pseudotime(time_key="time", scheme=scheme)
        chain = kernel.run(adata, fk.context(warn=cautions.append))
        edges = adata.obsp["connectivities"][3].toarray()
        np.testing.assert_allclose(chain.matrix[3].toarray(), normalized(edges))
        assert "'c3'" in cautions[0]

    def test_a_constant_time_is_refused(self, scheme):
        adata = y_shape()
        adata.obs["time"] = 1
        with pytest.raises(spec.DataError, match="same time"):
            matrix(Pseudotime(time_key="time", scheme=scheme), adata)


class TestPrecomputed:
    weights = sp.random(300, 300, 0.1, format="csr", random_state=0)

    @pytest.mark.parametrize(
        ("name", "write"), [("w.npz", sp.save_npz), ("w.mtx", scipy.io.mmwrite)]
    )
    def test_reads_a_file_and_declares_it(self, tmp_path, name, write):
        write(path := str(tmp_path / name), self.weights)
        kernel = Precomputed(matrix=path)
        np.testing.assert_allclose(matrix(kernel, y_shape()), normalized(self.weights.toarray()))
        assert (kernel.files, kernel.requires) == ((path,), ())

    def test_follows_edges_in_reverse_when_backward(self):
        adata = y_shape()
        adata.obsp["T_fwd"] = dense = self.weights.toarray()
        np.testing.assert_allclose(matrix(Precomputed(backward=True), adata), normalized(dense.T))

    def test_refuses_negative_weights_by_cell(self):
        adata = y_shape()
        adata.obsp["T_fwd"] = self.weights.toarray()
        adata.obsp["T_fwd"][4, 2] = -1
        with pytest.raises(spec.DataError, match=r"negative.*'c4'"):
            matrix(Precomputed(), adata)

    def test_refuses_a_file_of_other_cells(self, tmp_path):
        sp.save_npz(path := str(tmp_path / "w.npz"), self.weights)
        with pytest.raises(spec.DataError, match="there are 200 cells"):
            matrix(Precomputed(matrix=path), y_shape(n_cells=200))

    @pytest.mark.parametrize("name", ["w.npz", "w.mtx"])
    def test_refuses_a_file_that_is_no_matrix(self, tmp_path, name):
        (tmp_path / name).write_text("gene,count\n")
        with pytest.raises(spec.DataError, match="not a matrix"):
            matrix(Precomputed(matrix=str(tmp_path / name)), y_shape())
