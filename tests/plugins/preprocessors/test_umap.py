import anndata
import numpy as np
import pytest
from scipy.spatial import KDTree

import fatekit as fk
from fatekit.numerics import layout
from fatekit_plugins.preprocessors import Umap


def umap(points):
    adata = anndata.AnnData(obsm={"X_pca": points}, shape=(len(points), 0))
    return Umap().run(adata, fk.context()).obsm["X_umap"]


@pytest.mark.parametrize("most_laid_out", [10_000, 600])
def test_clusters_that_two_components_confuse_come_apart(monkeypatch, most_laid_out):
    monkeypatch.setattr(layout, "_MOST_LAID_OUT", most_laid_out)
    labels = np.arange(1200) % 12
    picture = umap(8 * np.eye(12)[labels] + np.random.default_rng(0).normal(size=(1200, 12)))
    nearest = KDTree(picture).query(picture, 6)[1]
    assert (labels[nearest] == labels[:, None]).mean() > 0.98


@pytest.mark.parametrize("points", [np.ones((1, 3)), np.eye(3), np.ones((50, 1))])
def test_degenerate_input_gets_a_layout(points):
    assert np.isfinite(umap(points)).sum() == 2 * len(points)


def test_a_given_layout_is_kept():
    adata = anndata.AnnData(np.eye(4), obsm={"X_umap": np.ones((4, 2))})
    assert Umap().run(adata, fk.context()).obsm["X_umap"] is adata.obsm["X_umap"]
