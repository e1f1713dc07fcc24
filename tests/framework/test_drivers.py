import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import scipy.stats

import fatekit as fk
import fatekit_spec as spec
from fatekit.analyses.drivers import MEASURES, Drivers


def example(cells=10, layout=np.asarray):
    """Gene 0 is constant, gene 1 follows fate A, and the others are noise."""
    rng = np.random.default_rng(0)
    fate = rng.random(cells)
    counts = rng.poisson(2, (cells, 6))
    counts[:, 0], counts[:, 1] = 3, rng.poisson(20 * fate)
    adata = anndata.AnnData(layout(counts))
    return adata, pd.DataFrame({"A": fate, "B": 1 - fate}, adata.obs_names), counts


def of_state(table, state):
    return table[table["state"] == state].set_index("gene").sort_index()


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_matrix, sp.csc_matrix])
def test_matches_scipy_and_leaves_a_constant_gene_untested(layout):
    adata, fates, counts = example(layout=layout)
    table = Drivers(confidence_level=0.9).run(adata, fates, fk.context())
    found = of_state(table, "A")
    assert found.loc["0", list(MEASURES)].isna().all()
    found = found.drop("0")
    expected = scipy.stats.pearsonr(counts[:, 1:], fates[["A"]].to_numpy(), axis=0)
    np.testing.assert_allclose(found["corr"], expected.statistic)
    np.testing.assert_allclose(found[["ci_low", "ci_high"]].T, expected.confidence_interval(0.9))
    np.testing.assert_allclose(found["qval"], scipy.stats.false_discovery_control(found["pval"]))
    assert list(table["state"]) == ["A"] * 6 + ["B"] * 6
    assert table["corr"][:5].is_monotonic_decreasing


def test_matches_cellrank(reference):
    table = Drivers().run(reference, reference.obsm["ref_fates"], fk.context())
    expected = reference.varm["ref_drivers"].sort_index()
    for state in reference.obsm["ref_fates"]:
        columns = [f"{state}_{measure}" for measure in MEASURES]
        found = of_state(table, state)[list(MEASURES)]
        # CellRank sums the genes in single precision, which the p-values magnify.
        np.testing.assert_allclose(found["corr"], expected[f"{state}_corr"], atol=1e-4)
        np.testing.assert_allclose(found, expected[columns], atol=2e-3)


def test_uses_only_cells_with_a_fate_in_the_chosen_clusters_and_layer():
    adata, fates, counts = example(40, sp.csr_matrix)
    adata.obs["type"] = ["early"] * 20 + ["late"] * 20
    adata.layers["squared"] = counts**2
    fates.iloc[:5] = np.nan
    context = fk.context(cluster_key="type")
    table = Drivers(clusters=("early",), layer="squared").run(adata, fates, context)
    expected = np.corrcoef(counts[5:20, 1] ** 2, fates["A"].iloc[5:20])[0, 1]
    assert of_state(table, "A").loc["1", "corr"] == pytest.approx(expected)
    with pytest.raises(spec.DataError, match="Did you mean 'early'"):
        Drivers(clusters=("erly",)).run(adata, fates, context)


def test_resampling_agrees_with_fisher_on_well_behaved_genes():
    adata, fates, _ = example(300)
    fisher, resampled = (
        of_state(Drivers(test=test).run(adata, fates, fk.context()), "A")
        for test in ("fisher", "permutation")
    )
    np.testing.assert_allclose(resampled[list(MEASURES)], fisher[list(MEASURES)], atol=0.08)
    assert resampled.loc["1", "pval"] == 1 / 1001


def test_one_fate_has_no_drivers():
    adata, fates, _ = example()
    cautions = []
    table = Drivers().run(adata, fates[["A"]], fk.context(warn=cautions.append))
    assert table.empty
    assert list(table) == ["state", "gene", *MEASURES]
    assert "only fate" in cautions[0]
