import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.datasets import Simulated
from fatekit_plugins.datasets.simulated._kinetics import splice


def draw(seed=0, **options):
    sample = Simulated(**options).run(None, fk.context(seed=seed))
    return sample.inputs[0], sample.truth.inputs[0]


@pytest.fixture(scope="module")
def large():
    return draw(n_cells=20_000, n_genes=50, shares=(5, 3, 2))


def test_the_default_is_raw_and_hides_the_truth():
    adata, truth = draw()
    assert adata.shape == (1500, 300)
    assert list(adata.obs) == ["clusters", "day"]
    assert set(filter(None, adata.layers)) == {"spliced", "unspliced"}
    assert [*adata.obsm, *adata.uns, *adata.var] == []
    assert (adata.X.data == adata.X.data.round()).all()
    assert (truth.initial, truth.terminal) == (("Progenitor",), ("Alpha", "Beta", "Gamma"))
    assert np.corrcoef(adata.obs["day"], truth.time)[0, 1] > 0.9


def test_the_seed_decides_the_counts():
    first, again, other = (draw(seed, n_cells=50)[0].X for seed in (1, 1, 2))
    assert (first != again).nnz == 0 < (first != other).nnz


def test_splicing_agrees_with_a_numerical_integrator():
    rates, splicing, degradation, step = [4.0, 4.0, 30.0, 12.0, 0.5], 20.0, 7.0, 0.05

    def change(_, rna, rate):
        return [rate - splicing * rna[0], splicing * rna[0] - degradation * rna[1]]

    rna = [rates[0] / splicing, rates[0] / degradation]
    for rate in rates[1:]:
        rna = solve_ivp(change, (0, step), rna, args=(rate,), rtol=1e-10, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(splice(rates, splicing, degradation, step), rna, rtol=1e-7)


@pytest.mark.parametrize("fate", ["Alpha", "Beta", "Gamma"])
def test_cells_reach_a_fate_as_often_as_its_true_probability_says(large, fate):
    _, truth = large
    cells = pd.DataFrame({"chance": truth.fates[fate], "reached": truth.destinations == fate})
    bins = cells.groupby((cells["chance"] * 5).astype(int).clip(upper=4))
    assert len(bins) == 5
    error = (bins["chance"].mean() - bins["reached"].mean()).abs()
    assert (error < 3 * 0.5 / np.sqrt(bins.size())).all()


def test_commitment_is_gradual_and_complete(large):
    _, truth = large
    np.testing.assert_allclose(truth.fates[truth.time < 0.1] / [0.5, 0.3, 0.2], 1)
    assert truth.fates[truth.time > 0.85].max(axis=1).mean() > 0.995
    assert truth.fates["Alpha"].between(0.55, 0.95).mean() > 0.03


def test_counts_are_overdispersed_around_the_true_expression(large):
    adata, truth = large
    counts, expected = adata.to_df(), truth.expression
    np.testing.assert_allclose(counts.mean(), expected.mean(), rtol=0.05)
    steady = counts.filter(like="Housekeeping")
    dispersion = (steady.var() - steady.mean()) / steady.mean() ** 2
    np.testing.assert_allclose(dispersion, 1.15 * np.exp(0.25**2) - 1, atol=0.03)


def test_the_counts_of_a_gene_obey_the_splicing_equation():
    adata, truth = draw(topology="linear", n_cells=20_000, n_genes=50, depth=50)
    window = (truth.time * 20).astype(int)
    unspliced, spliced = (adata.to_df(k).groupby(window).mean() for k in ("unspliced", "spliced"))
    degradation = []
    for gene in spliced.filter(regex="Progenitor|Alpha"):
        terms = np.c_[unspliced[gene], -spliced[gene]]
        degradation.append(np.linalg.lstsq(terms, np.gradient(spliced[gene], 1 / 20))[0][1])
    assert min(degradation) > 3
    assert np.median(degradation) == pytest.approx(10, abs=2.5)


@pytest.mark.parametrize(
    ("topology", "n_fates", "n_initial", "edges_beyond_a_tree"),
    [
        ("branching", 6, 1, 0),
        ("star", 4, 1, 0),
        ("linear", 1, 1, 0),
        ("cyclic", 2, 3, 1),
        ("disconnected", 4, 2, -1),
    ],
)
def test_transitions_join_the_clusters(topology, n_fates, n_initial, edges_beyond_a_tree):
    adata, truth = draw(topology=topology, n_fates=n_fates, n_genes=60)
    sources, targets = map(set, zip(*truth.transitions, strict=True))
    clusters = set(adata.obs["clusters"].dropna())
    assert adata.obs["clusters"].notna().all()
    assert sources | targets == clusters
    assert targets - sources == set(truth.terminal)
    assert (len(truth.initial), len(truth.terminal)) == (n_initial, n_fates)
    assert len(truth.transitions) == len(clusters) - 1 + edges_beyond_a_tree


def test_disconnected_trees_exchange_no_cells():
    _, truth = draw(topology="disconnected", n_fates=4, n_genes=60)
    assert not truth.fates.loc[truth.clusters == "Progenitor 1", ["Gamma", "Delta"]].any(axis=None)


def test_a_rare_fate_is_rare():
    _, truth = draw(shares=(49, 49, 2), n_cells=5000, n_genes=50)
    assert (truth.destinations == "Gamma").mean() == pytest.approx(0.02, abs=0.006)


def test_samples_scatter_around_the_shares_of_their_condition():
    adata, truth = draw(
        shares=(1, 1), treated_shares=(7, 3), replicates=30, n_cells=100, n_genes=50
    )
    early = truth.fates["Alpha"][truth.time < 0.1]
    shares = early.groupby([adata.obs["condition"], adata.obs["sample"]], observed=True).mean()
    assert shares["control"].mean() == pytest.approx(0.5, abs=0.03)
    assert shares["treated"].mean() == pytest.approx(0.7, abs=0.03)
    assert shares["control"].std() == pytest.approx(0.15 * np.sqrt(2) / 4, rel=0.35)


def test_a_batch_scales_genes_and_is_balanced_between_conditions():
    adata, truth = draw(treated_shares=(1, 1), replicates=2, batch_effect=0.5, n_cells=400)
    assert (pd.crosstab(adata.obs["condition"], adata.obs["batch"]) == 400).all(axis=None)
    seen, expected = (
        table.groupby(adata.obs["batch"], observed=True).sum()
        for table in (adata.to_df(), truth.expression)
    )
    spread = np.log(seen / expected).std(axis=1)
    np.testing.assert_allclose(spread, [0, 0.5], atol=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_fates": 3, "shares": (1, 1)}, "2 numbers for 3 fates"),
        ({"shares": (1, 1), "treated_shares": (1, 1, 1)}, "treated_shares has 3"),
        ({"topology": "linear", "n_fates": 2}, "one fate"),
        ({"topology": "disconnected", "n_fates": 1}, "two fates"),
        ({"batch_effect": 0.3}, "two replicates"),
    ],
)
def test_options_that_cannot_go_together(options, message):
    with pytest.raises(spec.OptionError, match=message):
        Simulated(**options)
