import numpy as np
import pytest

import fatekit as fk

CLUSTERS = {"Alpha": "<script>alert(1)</script>", "Beta": "=1+1", "Gamma": r"_$\frac$ cells"}
GENES = {"Alpha-1": "</script><script>alert(2)", "Beta-1": "=1+1", "Gamma-1": r"$\nope$"}


@pytest.fixture(scope="session")
def awkward_data():
    """The demo data, under names that HTML, spreadsheets and matplotlib would all interpret."""
    adata = fk.demo_data()[::2].copy()
    adata.obs["clusters"] = adata.obs["clusters"].cat.rename_categories(CLUSTERS)
    adata.var_names = [GENES.get(gene, gene) for gene in adata.var_names]
    return adata


@pytest.fixture(scope="session")
def mapped(awkward_data):
    """Fates and clustered trends. The first three cells are empty, and get filtered out."""
    adata = awkward_data.copy()
    keep = (np.arange(adata.n_obs) >= 3)[:, None]
    adata.X = adata.X.multiply(keep).tocsr()
    changes = {"estimator.terminal": [*CLUSTERS.values()], "trends.cluster": True}
    return fk.Pipeline.load("fates", changes).run(adata)


@pytest.fixture(scope="session")
def align():
    changes = {"trajectory_builder.root": "Progenitor", "alignment.n_resamples": 2}
    return fk.Pipeline.load("align", changes)


@pytest.fixture(scope="session")
def aligned(align, awkward_data):
    """The second input lacks the Alpha branch."""
    other = awkward_data[~awkward_data.obs["clusters"].isin([CLUSTERS["Alpha"], "Early Alpha"])]
    return align.run(awkward_data, other)
