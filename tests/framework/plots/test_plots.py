import io

import attrs
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from matplotlib.text import Text

import fatekit as fk
from fatekit.colors import cluster_colors, state_colors
from fatekit.pl import layout
from fatekit.pl.canvas import heatmap, plain
from fatekit.pl.dynamics import cluster_flow
from fatekit.pl.probabilities import circular_order
from fatekit_spec import DataError, OptionError
from toys import blocks, forward_chain, y_shape

ONE_PANEL = "embedding states fates flow random_walks paga spectrum coarse_matrix circular"
ONE_PANEL += " fate_bars fate_heatmap fates_over_time cascade"
TREES = "trajectory trajectory_on_embedding"


@pytest.fixture(autouse=True)
def _offscreen():
    with fk.pl.offscreen():
        yield


def texts(plot):
    """Draw the figure, which fails on text that is taken for mathematics, and return its texts."""
    plot.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return {" ".join(text.get_text().split()) for text in plot.figure.findobj(Text)}


@pytest.mark.parametrize("name", [*ONE_PANEL.split(), *TREES.split()])
def test_a_plot_of_one_panel_draws_into_the_given_axes(name, mapped, aligned):
    ax, untouched = Figure().subplots(2)
    assert getattr(fk.pl, name)(aligned[0] if name in TREES.split() else mapped, ax=ax) is ax
    assert texts(ax)
    assert ax.has_data()
    assert not untouched.has_data()


@pytest.mark.parametrize("name", ["fate_panels", "fate_violins", "drivers"])
def test_each_fate_gets_a_panel_under_its_own_name(name, mapped):
    assert {"=1+1", r"_\$\frac\$ cells"} <= texts(getattr(fk.pl, name)(mapped))


def test_a_legend_keeps_names_that_start_with_an_underscore(mapped):
    assert len(fk.pl.fate_bars(mapped).get_legend().get_texts()) == 3


def test_long_names_keep_both_ends():
    short = plain("Haematopoietic stem and progenitor cells_2", 30)
    assert len(short) == 30
    assert short.startswith("Haemato")
    assert short.endswith("cells_2")


def test_long_names_that_differ_in_the_middle_stay_apart():
    names = [f"CD8-positive, alpha-beta memory {kind} precursor cell" for kind in ("T", "NK")]
    with fk.pl.offscreen():
        ax = heatmap(pd.DataFrame(np.eye(2), names, names), None, "")
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        assert [label.get_text() for label in labels] == names


def test_the_heatmap_shows_the_mean_fates_of_the_analysed_cells(mapped):
    clusters = mapped.source.adata.obs["clusters"]
    expected = mapped.fates.groupby(clusters, observed=True).mean()
    assert mapped.fates.iloc[:3].isna().all(axis=None)
    np.testing.assert_allclose(fk.pl.fate_heatmap(mapped).images[0].get_array(), expected)


def test_fates_over_time_takes_days(mapped):
    ax = fk.pl.fates_over_time(mapped, "day")
    expected = mapped.fates.groupby(mapped.source.adata.obs["day"], observed=True).mean()
    heights = [[bar.get_height() for bar in bars] for bars in ax.containers]
    np.testing.assert_allclose(heights, expected.T, atol=1e-9)


def test_cells_are_coloured_by_a_gene(mapped):
    cells = fk.pl.embedding(mapped, "=1+1").collections[-1]
    expected = mapped.data[layout.sample_cells(mapped), "=1+1"].X.toarray().ravel()
    np.testing.assert_allclose(cells.get_array(), expected)


def test_a_gene_that_was_not_fitted_is_fitted_on_request(mapped):
    assert "Housekeeping-1" not in mapped.trends.genes
    figure = fk.pl.trends(mapped, "Housekeeping-1")
    assert figure.axes[0].get_title() == "Housekeeping-1"
    assert len(figure.axes[0].lines) >= 3


def test_arrows_follow_time_on_the_inputs_embedding(mapped):
    adata = y_shape()
    adata.obsm["X_umap"] = adata.obsm["X_pca"] * [-1, 1]
    result = attrs.evolve(mapped, data=adata, chain=forward_chain(adata), states=None)
    (arrows,) = fk.pl.flow(result, density=8).findobj(Quiver)
    assert (arrows.U < 0).mean() > 0.9


def test_flow_between_clusters_is_the_coarse_chain():
    coarse = np.array([[0.7, 0.3, 0], [0.1, 0.7, 0.2], [0, 0, 1]])
    groups = pd.Series(np.repeat(list("abc"), 40), dtype="category")
    moves, strength = cluster_flow(blocks(coarse), groups)
    np.testing.assert_allclose(moves, 40 * (coarse - np.diag(coarse.diagonal())))
    np.testing.assert_allclose(strength[0], [0, 0.6, 0])


def test_fates_that_share_cells_are_neighbours_on_the_circle():
    ring = [0, 3, 1, 4, 2]
    cells = np.eye(5)[ring] + np.eye(5)[np.roll(ring, 1)]
    order = circular_order(cells / 2)
    assert {*map(frozenset, zip(order, np.roll(order, 1), strict=True))} == {
        *map(frozenset, zip(ring, np.roll(ring, 1), strict=True))
    }


def test_a_rare_cluster_is_drawn_whole_among_many_cells(mapped):
    clusters = pd.Categorical.from_codes((np.arange(200_000) < 7).astype(int), ["common", "rare"])
    adata = AnnData(obs=pd.DataFrame({"clusters": clusters}).rename(index=str))
    adata.uns["cluster_key"] = "clusters"
    shown = layout.sample_cells(attrs.evolve(mapped, data=adata, states=None))
    assert set(range(7)) <= set(shown)
    assert len(shown) <= layout.MOST_CELLS + 7


def test_matched_clusters_share_a_row_and_others_stand_alone(aligned):
    ax = fk.pl.aligned_tree(aligned)
    rows = pd.Series({text: text.get_text() for text in ax.texts}).groupby(
        lambda t: t.get_position()[1]
    )
    rows = [list(names) for _, names in rows]
    assert ["=1+1", "=1+1", "← 100% →"] in rows
    assert ["<script>alert(1)</script>"] in rows


def test_aligned_kinetics_draws_both_profiles(aligned):
    (comparison,) = aligned.alignment.comparisons
    (ax,) = fk.pl.aligned_kinetics(aligned, "=1+1", "=1+1/=1+1").axes
    for line, profiles in zip(ax.lines, comparison.profiles["=1+1/=1+1"], strict=True):
        np.testing.assert_allclose(line.get_ydata(), profiles["=1+1"])


@pytest.mark.parametrize(
    ("plot", "error", "message"),
    [
        (lambda one, two: fk.pl.fates(two), DataError, r"result\[0\]"),
        (lambda one, two: fk.pl.fates(one.data), DataError, "not AnnData"),
        (lambda one, two: fk.pl.fates(two[0]), DataError, "has no fates"),
        (lambda one, two: fk.pl.warping(one), DataError, "has no alignment"),
        (lambda one, two: fk.pl.warping(two, other=0), OptionError, r"\[1\]"),
        (lambda one, two: fk.pl.embedding(one, "Beta-22x"), DataError, "Did you mean"),
        (lambda one, two: fk.pl.embedding(one, basis="tsne"), DataError, "no embedding 'tsne'"),
        (lambda one, two: fk.pl.drivers(one, "=1+2"), OptionError, "Did you mean"),
    ],
)
def test_a_wrong_request_is_explained(plot, error, message, mapped, aligned):
    with pytest.raises(error, match=message):
        plot(mapped, aligned)


@pytest.mark.parametrize(
    "given", [["red", "#0000ff", "lime"], np.array([[1.0, 0, 0], [0, 0, 1], [0, 1, 0]])]
)
def test_the_users_colours_reach_the_plot(given, mapped):
    adata = y_shape()
    adata.uns |= {"cluster_key": "clusters", "clusters_colors": given}
    result = attrs.evolve(mapped, data=adata, states=None)
    drawn = [to_hex(color) for color in fk.pl.embedding(result).collections[0].get_facecolors()]
    expected = adata.obs["clusters"].map({"A": "#ff0000", "B": "#0000ff", "P": "#00ff00"})
    assert drawn == list(expected.iloc[layout.sample_cells(result)])


def test_many_clusters_and_states_all_differ_in_colour():
    adata = AnnData(obs=pd.DataFrame({"c": [f"c{i}" for i in range(40)]}).rename(index=str))
    adata.uns["c_colors"] = ["grey80"] * 40  # R's name, which matplotlib does not know
    clusters = cluster_colors(adata, "c")
    states = state_colors(["c1", "c2_1", *(f"c2_{i}" for i in range(2, 22))], clusters)
    assert (states["c1"], states["c2_1"]) == (clusters["c1"], clusters["c2"])
    assert len({*clusters.values(), *states.values()}) == 60
