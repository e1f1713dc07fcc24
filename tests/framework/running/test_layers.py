"""A run from a file reads only the layers that it uses, and gives what a run in memory does."""

import os

import anndata
import attrs
import numpy as np
import pytest
import scipy.sparse

import fatekit as fk
import fatekit_spec as spec
from fatekit.running.cache import Cache
from fatekit.running.inputs import Input
from fatekit.running.run import run
from fatekit_plugins.kernels import Connectivity


@pytest.fixture(scope="module")
def prepared():
    """The demo as scVelo leaves it, with a layer that nothing uses."""
    adata = fk.Pipeline.load("fates").run(fk.demo_data()).data.copy()
    for key in ("Ms", "velocity"):
        adata.layers[key] = np.zeros(adata.shape, np.float32)
        adata.layers[key][:, adata.var["velocity_genes"]] = adata.obsm.pop(key)
    adata.layers["spare"] = scipy.sparse.random(*adata.shape, format="csr", rng=0)
    del adata.obs["pseudotime"]
    return adata


def opened(adata, folder):
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(folder / "cells.h5ad")
    return Input.open(path=str(folder / "cells.h5ad"))


def scaled(adata):
    changed = adata.copy()
    changed.X = adata.X.toarray() - 1
    del changed.layers["counts"]
    return changed


@pytest.mark.parametrize(
    ("preset", "changes", "change", "unread"),
    [
        ("fates", {}, None, {"spare", "spliced", "unspliced"}),
        ("fates", {"trend_fitter.family": "poisson"}, None, {"spare", "spliced", "unspliced"}),
        ("fates", {"preprocessor.velocity.min_r2": 0.1}, None, {"spare"}),
        ("fates", {"drivers.layer": "spare"}, None, {"spliced", "unspliced"}),
        ("fates", {"preprocessor.normalize.n_top_genes": 80}, None, {"spare"}),
        ("fates-cytotrace", {}, None, {"spare", "spliced", "unspliced", "Ms", "velocity"}),
        ("fates-cytotrace", {}, scaled, set()),
    ],
)
def test_a_file_gives_what_memory_does(prepared, tmp_path, preset, changes, change, unread):
    adata = change(prepared) if change else prepared
    pipeline = fk.Pipeline.load(preset, changes)
    from_file, in_memory = run(pipeline, [opened(adata, tmp_path)]), pipeline.run(adata)
    assert from_file.source.unread_layers == unread
    assert from_file.tables().keys() == in_memory.tables().keys()
    for name, table in from_file.tables().items():
        assert table.equals(in_memory.tables()[name]), name

    from_file.save(tmp_path / "out", report=False)
    written = anndata.read_h5ad(tmp_path / "out/result.h5ad")
    for name in filter(None, adata.layers):
        assert abs(written.layers[name] - adata.layers[name]).max() == 0


def test_a_plugin_that_promises_nothing_gets_every_layer(prepared, tmp_path):
    @attrs.frozen
    class Curious(spec.Kernel):
        name = "curious"

        def run(self, adata, context):
            assert "spare" in adata.layers
            return Connectivity().run(adata, context)

    result = run(fk.Pipeline(kernel=Curious), [opened(prepared, tmp_path)])
    assert not result.source.unread_layers


def test_cached_steps_do_not_hide_a_layer_that_a_later_run_needs(prepared, tmp_path):
    given, cache = opened(prepared, tmp_path), Cache(tmp_path / "cache")
    run(fk.Pipeline.load("fates"), [given], cache=cache)
    later = fk.Pipeline.load("fates", {"drivers.layer": "spare"})
    assert run(later, [given], cache=cache).drivers.equals(later.run(prepared).drivers)


def test_a_file_that_changes_during_the_run_is_named(prepared, tmp_path):
    result = run(fk.Pipeline.load("fates"), [opened(prepared, tmp_path)])
    os.utime(tmp_path / "cells.h5ad", (0, 0))
    with pytest.raises(spec.DataError, match="was changed or moved"):
        result.save(tmp_path / "out", report=False)
