import anndata
import numpy as np

import fatekit as fk
from fatekit_plugins.preprocessors import Leiden
from toys import symmetric_knn, y_shape


def test_blobs_become_clusters_numbered_by_size():
    blob = np.repeat([2, 0, 1], [20, 40, 30])
    points = np.random.default_rng(0).normal(size=(90, 10)) + 10 * blob[:, None]
    adata = anndata.AnnData(points, obsp={"connectivities": symmetric_knn(points)})
    result = Leiden().run(adata, fk.context())
    assert result.obs["leiden"].tolist() == list(map(str, blob))
    assert result.uns["cluster_key"] == "leiden"
    assert adata.obs.empty


def test_given_clusters_stand_unless_a_resolution_is_set():
    kept = Leiden().run(y_shape(), fk.context(cluster_key="clusters"))
    assert "leiden" not in kept.obs
    assert kept.uns["cluster_key"] == "clusters"
    coarse, fine = (
        Leiden(resolution=resolution).run(y_shape(), fk.context(cluster_key="clusters"))
        for resolution in (0.2, 3)
    )
    assert coarse.obs["leiden"].nunique() < fine.obs["leiden"].nunique()


def test_the_same_seed_gives_the_same_clusters():
    first, second = (Leiden().run(y_shape(), fk.context(seed=3)).obs["leiden"] for _ in range(2))
    assert first.equals(second)
