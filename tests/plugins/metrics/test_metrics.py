import attrs
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from anndata import AnnData

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins import metrics
from fatekit_plugins.datasets import Simulated
from fatekit_spec.states import core_cells

GRID = np.linspace(0, 1, 30)


def score(metric, found, truth):
    return metric.run(spec.Outcome((found,)), spec.Truth((truth,)), fk.context())


def tree_of(clusters, truth):
    parents = {child: parent for parent, child in truth.transitions}
    return spec.Trajectory(clusters, parents | {truth.initial[0]: None})


def states_in(clusters, terminal, initial=()):
    memberships = pd.get_dummies(clusters, dtype=float)
    return spec.States(memberships=memberships, terminal=terminal, initial=initial)


def true_trends(truth, fate):
    expression = np.log1p(truth.expression[truth.destinations == fate])
    weights = scipy.stats.norm.pdf(GRID[:, None], truth.time[expression.index], 0.02)
    mean = (weights @ expression.to_numpy() / weights.sum(axis=1, keepdims=True)).T
    return spec.Trends(
        genes=expression.columns,
        time=GRID,
        mean=mean,
        lower=mean,
        upper=mean,
        status=["ok"] * len(mean),
        supported=np.ones(len(GRID), bool),
    )


@pytest.fixture(scope="module")
def truth():
    return Simulated(n_cells=900).run(None, fk.context()).truth.inputs[0]


@pytest.fixture(scope="module")
def data(truth):
    """Cells at their true time and fates, which lays them out as a tree."""
    points = np.column_stack([2 * truth.time, truth.fates.mul(truth.time, axis=0)])
    adata = AnnData(obs=pd.DataFrame(index=truth.time.index), obsm={"X_pca": points})
    return fk.preprocessor("neighbors", n_neighbors=20).run(adata)


def answer(truth, data, order):
    """The truth as a run's outcome, with each cell given the answer of the cell at `order`."""

    def moved(table):
        return table.iloc[order].set_axis(table.index)

    edges, time = (data.obsp["connectivities"] > 0).tocoo(), truth.time.to_numpy()
    weights = np.where(time[edges.col] > time[edges.row], 1, 0.02)
    onwards = scipy.sparse.csr_matrix((weights, (edges.row, edges.col)))
    return spec.InputOutcome(
        data=data,
        chain=spec.Chain.from_weights(onwards[order][:, order], data.obs_names),
        states=states_in(moved(truth.clusters), truth.terminal, truth.initial),
        fates=moved(truth.fates),
        pseudotime=moved(truth.time),
        trends={fate: true_trends(truth, fate) for fate in truth.terminal},
        trajectory=tree_of(moved(truth.clusters), truth),
    )


def aligned(first, second, costs):
    """Lay two trees over each other, node on node of the same name."""
    nodes, tree = first.trajectory.nodes, first.trajectory
    alignment = spec.Alignment(
        pairs=[(node, node) for node in nodes],
        parents=[-1, *(nodes.index(tree.parents[node]) for node in nodes[1:])],
        costs=[costs] * len(nodes),
    )
    times = (first.pseudotime, second.pseudotime)
    warping = spec.Warping(times, np.column_stack([GRID, GRID]), 0.0)
    return attrs.evolve(alignment, warpings=dict.fromkeys(alignment.lineages, warping))


@pytest.fixture(scope="module")
def right(truth, data):
    return answer(truth, data, np.arange(data.n_obs))


@pytest.fixture(scope="module")
def shuffled(truth, data):
    rng = np.random.default_rng(0)
    return tuple(answer(truth, data, rng.permutation(data.n_obs)) for _ in range(2))


# Commitment is random, so where a bound is short of perfect, no answer could be. The tests below
# give those metrics a truth without chance.
BEST_AND_POOR = {
    "terminal_f1": (1, 0),
    "initial_f1": (1, 0),
    "tsi": (0.93, 0),
    "fate_error": (0, 0.6),
    "fate_auc": (0.8, 0.55),
    "cross_boundary": (0.55, 0.1),
    "coherence": (0.8, 0.2),
    "fate_stability": (1, 0.1),
    "state_stability": (1, 0.7),
    "pseudotime_correlation": (1, 0.1),
    "branch_f1": (1, 0.3),
    "trend_error": (0.15, 0.9),
    "matching_accuracy": (1, 0.3),
    "alignment_distance": (0, 0.5),
    "atc": (1, 0.55),
    "seconds": (0, 1),
    "peak_memory": (0, 1),
}


@pytest.mark.parametrize("cls", metrics.fatekit_metrics(), ids=lambda cls: cls.name)
def test_the_truth_scores_best_and_a_shuffled_answer_poorly(cls, truth, right, shuffled):
    whole = spec.Truth((truth, truth), pairs=tuple((n, n) for n in right.trajectory.nodes))

    def scored(pair, cost):
        outcome = spec.Outcome(
            pair,
            alignment=aligned(*pair, cost),
            baseline=spec.Outcome((right, right)),
            seconds=cost,
            peak_memory=cost,
        )
        return cls().run(outcome, whole, fk.context())

    best, poor = BEST_AND_POOR[cls.name]
    sign = 1 if cls.higher_is_better else -1
    assert sign * scored((right, right), 0) >= sign * best - 1e-9
    assert sign * scored(shuffled, 1) <= sign * poor


def test_a_process_without_chance_can_score_perfectly(truth, right):
    foreseen = attrs.evolve(right, fates=pd.get_dummies(truth.destinations, dtype=float))
    assert score(metrics.FateAUC(), foreseen, truth) == 1

    curves = right.trends["Alpha"]
    on_curves = np.expm1([np.interp(truth.time, GRID, curve) for curve in curves.mean]).T
    exact = attrs.evolve(truth, expression=pd.DataFrame(on_curves, truth.time.index, curves.genes))
    found = attrs.evolve(right, trends=dict.fromkeys(truth.terminal, curves))
    assert score(metrics.TrendError(), found, exact) == pytest.approx(0, abs=1e-9)
    missed = attrs.evolve(found, trends={"Alpha": curves})
    assert score(metrics.TrendError(), missed, exact) == pytest.approx(2 / 3)

    line = AnnData(obs=pd.DataFrame(index=list("abcde")), obsm={"X_pca": np.c_[:5]})
    line.obsp["connectivities"] = scipy.sparse.csr_matrix(np.eye(5, k=1) + np.eye(5, k=-1))
    march = spec.InputOutcome(
        data=line, chain=spec.Chain.from_weights(np.eye(5, k=1), line.obs_names)
    )
    assert score(metrics.Coherence(), march, spec.InputTruth()) == 1


@pytest.mark.parametrize("cls", metrics.fatekit_metrics(), ids=lambda cls: cls.name)
def test_there_is_no_score_without_findings(cls, truth, data):
    assert score(cls(), spec.InputOutcome(data=data), truth) is None


def test_only_coherence_scores_a_single_run_without_truth(right):
    scored = [c for c in metrics.fatekit_metrics() if score(c(), right, spec.InputTruth())]
    assert scored == [metrics.Coherence]


@pytest.mark.parametrize(
    "cls",
    [
        metrics.TerminalF1,
        metrics.TerminalStateIdentification,
        metrics.FateError,
        metrics.FateAUC,
        metrics.CrossBoundary,
    ],
)
def test_labels_do_not_matter_and_an_unknown_one_is_an_error(cls, truth, right):
    names = {"Alpha": "T_a", "Beta": "T_b", "Gamma": "T_1"}

    def rename(labels):
        return tuple(names.get(label, label) for label in labels)

    renamed = attrs.evolve(
        truth,
        clusters=truth.clusters.cat.rename_categories(names),
        terminal=rename(truth.terminal),
        transitions=tuple(map(rename, truth.transitions)),
        fates=truth.fates.rename(columns=names),
        destinations=truth.destinations.cat.rename_categories(names),
    )
    assert score(cls(), right, renamed) == pytest.approx(score(cls(), right, truth))
    with pytest.raises(spec.DataError, match=r"no cluster 'Alpah'. Did you mean 'Alpha'"):
        score(cls(), right, attrs.evolve(truth, terminal=("Alpah",)))


def test_f1_counts_missed_false_and_doubled_states(truth, right):
    halves = truth.clusters.astype(str).where(truth.time < 0.9, truth.clusters.astype(str) + " tip")
    found = attrs.evolve(
        right, states=states_in(halves, ["Alpha", "Alpha tip", "Beta", "Progenitor"])
    )
    precision, recall = 2 / 4, 2 / 3
    assert score(metrics.TerminalF1(), found, truth) == pytest.approx(
        2 / (1 / precision + 1 / recall)
    )


def test_any_phase_of_a_cycle_is_its_start():
    sample = Simulated(topology="cyclic", n_cells=300).run(None, fk.context())
    truth = sample.truth.inputs[0]
    found = spec.InputOutcome(
        data=sample.inputs[0], states=states_in(truth.clusters, [], ["Cycling S"])
    )
    assert score(metrics.InitialF1(), found, truth) == 1


def test_fate_error_is_the_total_variation_and_a_dropped_cell_is_wrong(truth, right):
    blurred = 0.7 * truth.fates + 0.1
    expected = (blurred - truth.fates).abs().sum(axis=1) / 2
    expected.iloc[:90] = 1
    found = attrs.evolve(right, fates=blurred.iloc[90:])
    assert score(metrics.FateError(), found, truth) == pytest.approx(expected.mean())


def test_a_state_short_of_the_tip_stands_for_its_fate(truth, right):
    found = attrs.evolve(right, fates=truth.fates.rename(columns={"Beta": "Early Beta"}))
    assert score(metrics.FateError(), found, truth) == pytest.approx(0)


def test_auc_is_the_mann_whitney_statistic(truth, right):
    fates = truth.fates.round(1)
    expected = [
        scipy.stats.mannwhitneyu(fates[fate][reaches], fates[fate][~reaches]).statistic
        / (reaches.sum() * (~reaches).sum())
        for fate in truth.terminal
        for reaches in [truth.destinations == fate]
    ]
    found = attrs.evolve(right, fates=fates)
    assert score(metrics.FateAUC(include_terminal=True), found, truth) == pytest.approx(
        np.mean(expected)
    )


def test_pseudotime_correlation_is_spearmans(truth, right):
    noisy = (truth.time + np.random.default_rng(0).normal(0, 0.3, len(truth.time))).round(1)
    found = attrs.evolve(right, pseudotime=noisy)
    expected = scipy.stats.spearmanr(noisy, truth.time).statistic
    assert score(metrics.PseudotimeCorrelation(), found, truth) == pytest.approx(expected)


@pytest.mark.parametrize("degrees", [0, 30, 60, 90, 135, 180])
def test_direction_in_two_dimensions_is_the_cosine_of_the_angle(degrees):
    """Two cells face each other across the border; each passes on to a cell at an angle."""
    way = [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
    border = np.array([[0.0, 0], [1, 0]])
    adata = AnnData(
        obs=pd.DataFrame(index=list("abcd")), obsm={"xy": np.vstack([border, border + way])}
    )
    adata.obsp["connectivities"] = scipy.sparse.csr_matrix(
        np.eye(4)[[1, 0, 0, 1]] * [[1], [1], [0], [0]]
    )
    chain = spec.Chain(np.eye(4)[[2, 3, 2, 3]], adata.obs_names)
    truth = spec.InputTruth(
        clusters=pd.Series(list("ABAB"), adata.obs_names), transitions=(("A", "B"),)
    )
    metric = metrics.CrossBoundary(use_rep="xy")
    for backward, sign in ((False, 1), (True, -1)):
        found = spec.InputOutcome(data=adata, chain=attrs.evolve(chain, backward=backward))
        assert score(metric, found, truth) == pytest.approx(sign * way[0])


def test_a_walk_without_direction_crosses_no_border():
    sample = Simulated().run(None, fk.context())
    result = fk.Pipeline(kernel="connectivity").run(sample.inputs[0])
    found = spec.InputOutcome(data=result.data, chain=result.chain)
    assert abs(score(metrics.CrossBoundary(), found, sample.truth.inputs[0])) < 0.08


def test_stability_ignores_names_and_order_but_not_a_lost_fate(truth, right):
    def stability(fates, **options):
        states = spec.States(memberships=fates, terminal=fates.columns, labels=core_cells(fates))
        found = attrs.evolve(right, fates=fates, states=states)
        outcome = spec.Outcome((found,), baseline=spec.Outcome((right,)))
        pair = metrics.FateStability(**options), metrics.StateStability()
        return [metric.run(outcome, None, fk.context()) for metric in pair]

    renamed = truth.fates.iloc[::-2, ::-1].set_axis(list("xyz"), axis=1)
    assert stability(renamed) == pytest.approx([1, 1])
    assert stability(renamed[["x", "y"]]) == pytest.approx([2 / 3, 0.8])
    assert stability(renamed[["x", "y"]], over="worst")[0] == 0


def test_atc_without_an_alignment_follows_the_tree(truth, right):
    assert score(metrics.TrajectoryConservation(), right, truth) == pytest.approx(1)
    reverse = attrs.evolve(right, pseudotime=-truth.time)
    assert score(metrics.TrajectoryConservation(), reverse, truth) == pytest.approx(0)
