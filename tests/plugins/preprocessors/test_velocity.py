import subprocess
import sys
import tracemalloc

import anndata
import numpy as np
import pytest
import scipy.sparse as sp

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.preprocessors import Neighbors, Normalize, Scvelo, Velocity
from toys import symmetric_knn


def with_graph(adata):
    return Neighbors().run(Normalize().run(adata, fk.context()), fk.context())


@pytest.fixture(scope="module")
def cells(simulate):
    return with_graph(simulate(400, 150, 2, 0))


def test_velocity_is_the_residual_from_the_steady_ratio():
    spliced = np.linspace(0.5, 50, 100)[:, None] * np.ones(12)
    ratios = np.linspace(0.5, 2, 12)
    surplus = np.where(np.arange(100) < 40, 1.7, 0)[:, None] * np.ones(12)
    adata = anndata.AnnData(
        layers={"spliced": spliced, "unspliced": ratios * spliced + surplus},
        obsp={"connectivities": sp.csr_matrix((100, 100))},
        shape=(100, 12),
    )
    result = Velocity().run(adata, fk.context())
    np.testing.assert_allclose(result.obsm["velocity"], surplus, atol=1e-4)
    np.testing.assert_allclose(result.obsm["Ms"], spliced, rtol=1e-6)


def test_moments_match_the_reference(read_data, reference):
    result = Velocity().run(with_graph(read_data("pancreas_2531")), fk.context())
    expected = reference[:, result.var_names[result.var["velocity_genes"]]].layers["Ms"]
    assert np.isclose(result.obsm["Ms"], expected, rtol=1e-4).all(axis=1).mean() > 0.99
    assert result.obsm["velocity"].dtype == np.float32


@pytest.mark.parametrize("form", [sp.csc_matrix, lambda layer: layer.toarray().astype(int)])
def test_the_form_of_the_layers_does_not_matter(cells, form):
    other = spec.shallow_copy(cells)
    other.layers.update({name: form(cells.layers[name]) for name in ("spliced", "unspliced")})
    ours, expected = (Velocity().run(a, fk.context()).obsm["velocity"] for a in (other, cells))
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_given_velocities_are_kept_unless_an_option_is_set(cells):
    adata = spec.shallow_copy(cells)
    adata.layers["velocity"] = np.ones(cells.shape)
    kept = Velocity().run(adata, fk.context())
    assert kept.layers["velocity"] is adata.layers["velocity"]
    assert "velocity" not in kept.obsm
    refitted = Velocity(min_r2=0.1).run(adata, fk.context())
    assert "velocity" not in refitted.layers
    assert refitted.obsm["velocity"].shape[1] == refitted.var["velocity_genes"].sum()


def test_without_layers_the_remedy_names_other_presets(read_data):
    with pytest.raises(spec.DataError, match="fates-pseudotime, fates-cytotrace"):
        fk.Pipeline.load("fates").run(read_data("chu16_endoderm_100tf"))


@pytest.mark.parametrize(
    ("factor", "message"), [(0, "No variable gene"), (-1, "negative"), (np.nan, "NaN")]
)
def test_a_useless_layer_is_refused(cells, factor, message):
    adata = spec.shallow_copy(cells)
    adata.layers["unspliced"] = cells.layers["unspliced"] * factor
    with pytest.raises(spec.DataError, match=message):
        Velocity().run(adata, fk.context())


def test_many_genes_never_become_dense(cells):
    silent = sp.csr_matrix((cells.n_obs, 30_000), dtype=np.float32)
    layers = {k: sp.hstack([cells.layers[k], silent], "csr") for k in ("spliced", "unspliced")}
    graph = symmetric_knn(cells.obsm["X_pca"])
    adata = anndata.AnnData(layers["spliced"], layers=layers, obsp={"connectivities": graph})
    Velocity().run(cells, fk.context())  # compiles
    tracemalloc.start()
    Velocity().run(adata, fk.context())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 4 * adata.n_obs * adata.n_vars


@pytest.mark.needs("scvelo")
@pytest.mark.parametrize(
    ("plugin", "mode"), [(Velocity(), "deterministic"), (Scvelo(model="stochastic"), "stochastic")]
)
def test_velocities_equal_those_of_scvelos_own_recipe(read_data, plugin, mode):
    import scvelo

    theirs = read_data("pancreas_2531")
    ours = plugin.run(with_graph(theirs), fk.context())
    theirs.obsp, theirs.uns["neighbors"] = dict(ours.obsp), ours.uns["neighbors"]
    scvelo.pp.filter_genes(theirs, min_shared_counts=20)
    scvelo.pp.moments(theirs, n_neighbors=None)
    scvelo.tl.velocity(theirs, mode=mode)
    theirs = theirs[:, theirs.var["velocity_genes"]]
    assert ours.var_names[ours.var["velocity_genes"]].equals(theirs.var_names)
    np.testing.assert_allclose(ours.obsm["velocity"], theirs.layers["velocity"], atol=1e-3)


@pytest.mark.needs("scvelo")
def test_the_dynamical_model_runs_once_and_silently_without_a_main_guard(cells, tmp_path):
    cells[:, :70].copy().write_h5ad(tmp_path / "in.h5ad")
    (tmp_path / "script.py").write_text(
        "import anndata, fatekit as fk, fatekit_plugins.preprocessors as p\n"
        "print('start')\n"
        "p.Scvelo().run(anndata.read_h5ad('in.h5ad'), fk.context()).write_h5ad('out.h5ad')\n"
    )
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (run.stdout, run.stderr) == ("start\n", "")
    result = anndata.read_h5ad(tmp_path / "out.h5ad")
    # Along the stem, expression should change the way that the velocities say.
    stem = result[result.obs["branch"] == "prog0"]
    slopes = np.polyfit(stem.obs["true_time"], stem.obsm["Ms"], 1)[0]
    assert np.corrcoef(slopes, stem.obsm["velocity"].mean(axis=0))[0, 1] > 0.3
