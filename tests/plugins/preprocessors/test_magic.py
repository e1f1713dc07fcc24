import tracemalloc

import anndata
import numpy as np
import pytest
import scipy.sparse as sp

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.preprocessors import Magic
from toys import y_shape


def counts_on_y(n_genes, n_cells=300, density=0.2):
    y = y_shape(n_cells=n_cells)
    values = sp.random(n_cells, n_genes, density, "csr", np.float32, np.random.default_rng(0))
    adata = anndata.AnnData(values, obs=y.obs, obsp=dict(y.obsp))
    adata.var_names = [f"g{number}" for number in range(n_genes)]
    return adata


@pytest.mark.parametrize("layout", [sp.csr_matrix, sp.csc_matrix, sp.csr_matrix.toarray])
def test_equals_a_power_of_the_walk(layout):
    adata = counts_on_y(150)
    affinities = adata.obsp["connectivities"].toarray() + np.eye(300)
    walk = affinities / affinities.sum(axis=1, keepdims=True)
    expected = np.linalg.matrix_power(walk, 4) @ adata.X.toarray()
    adata.X = layout(adata.X)
    result = Magic(genes="all", n_steps=4).run(adata, fk.context())
    np.testing.assert_allclose(result.layers["magic"], expected, atol=1e-6)
    assert "magic" not in adata.layers


def test_chosen_genes_are_flagged_and_replace_an_older_layer():
    everything = Magic(genes="all").run(counts_on_y(20), fk.context())
    some = Magic(genes=("g7", "g2")).run(everything, fk.context())
    assert list(some.var_names[some.var["magic_genes"]]) == ["g2", "g7"]
    np.testing.assert_allclose(some.obsm["magic"], everything.layers["magic"][:, [2, 7]])
    assert "magic" not in some.layers


def test_the_other_genes_are_never_dense():
    adata = counts_on_y(20_000, n_cells=1000, density=0.005)
    adata.var["highly_variable"] = np.arange(20_000) % 100 == 0
    Magic().run(adata, fk.context())  # compiles
    tracemalloc.start()
    result = Magic().run(adata, fk.context())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.obsm["magic"].shape == (1000, 200)
    assert peak < 0.1 * 4 * adata.n_obs * adata.n_vars


def test_misspelt_genes_and_huge_results_are_refused_at_once():
    with pytest.raises(spec.DataError, match="Did you mean 'g3'"):
        Magic(genes=("G3",)).check(counts_on_y(5))
    with pytest.raises(spec.DataError, match="over 8 GiB"):
        Magic(genes="all").check(anndata.AnnData(sp.csr_matrix((100_000, 30_000))))
