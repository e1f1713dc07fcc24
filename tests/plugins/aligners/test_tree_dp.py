import itertools
import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fatekit as fk
import fatekit_spec as spec
from fatekit_plugins.aligners import TreeAlignment
from fatekit_plugins.aligners.tree_dp._labelled import align_trees
from sides import side_of, tree_of

GAPS = st.sampled_from([0.1, 0.4, 1.0, 2000.0])
SEEDS = st.integers(0, 10**6)


def trees(max_nodes):
    def of_size(size):
        return st.tuples(st.just(-1), *(st.integers(0, node) for node in range(size - 1)))

    return st.integers(1, max_nodes).flatmap(of_size).map(tree_of)


def random_costs(first, second, seed):
    return 2 * np.random.default_rng(seed).random((len(first.nodes), len(second.nodes)))


def run(first, second, **options):
    return TreeAlignment(**options).run(first, second, None, fk.context())


def induced(parents, labels):
    """The parent of each label, once the nodes labelled None are contracted."""
    above = {-1: None}
    links = {}
    for node, (parent, label) in enumerate(zip(parents, labels, strict=True)):
        above[node] = above[parent] if label is None else label
        if label is not None:
            links[label] = above[parent]
    return links


def by_definition(first, second, costs, gap):
    """Grow every forest of pairs, one node at a time, that contracts to both trees."""

    @cache
    def cheapest(left, right, contexts):
        # A context holds the nearest labels of either side at or above a placed node.
        if not (left or right):
            return 0.0
        totals = [np.inf]
        for up_one, up_other in contexts:
            ones = [None, *(node for node in left if first.parents[node] == up_one)]
            others = [None, *(node for node in right if second.parents[node] == up_other)]
            for one, other in list(itertools.product(ones, others))[1:]:
                is_match = one and other
                cost = costs[first.nodes.index(one), second.nodes.index(other)] if is_match else gap
                grown = contexts | {(one or up_one, other or up_other)}
                totals.append(cost + cheapest(left - {one}, right - {other}, grown))
        return min(totals)

    return cheapest(frozenset(first.nodes), frozenset(second.nodes), frozenset({(None, None)}))


@pytest.mark.parametrize("number", range(10))
def test_distances_equal_those_of_capital(shared, number):
    case = json.loads((shared / "reference/tree_alignment_cases.json").read_text())[number]
    sides = (side_of(case[f"parents{k}"], case[f"centroids{k}"]) for k in (1, 2))
    alignment = run(*sides, cost="spearman", gap_cost=case["gap_cost"])
    assert alignment.distance == pytest.approx(case["distance"], abs=1e-9)


@settings(max_examples=60)
@given(trees(5), trees(4), GAPS, SEEDS)
def test_equals_brute_force(first, second, gap, seed):
    costs = random_costs(first, second, seed)
    alignment = align_trees(first, second, costs, gap, local=False)
    assert alignment.distance == pytest.approx(by_definition(first, second, costs, gap), abs=1e-9)


@settings(max_examples=100)
@given(trees(10), trees(10), GAPS, SEEDS)
def test_is_symmetric_and_traces_back_to_a_valid_alignment(first, second, gap, seed):
    costs = random_costs(first, second, seed)
    alignment = align_trees(first, second, costs, gap, local=False)
    mirrored = align_trees(second, first, costs.T, gap, local=False)
    assert alignment.distance == pytest.approx(mirrored.distance, abs=1e-9)
    for labels, tree in zip(zip(*alignment.pairs, strict=True), (first, second), strict=True):
        assert induced(alignment.parents, labels) == tree.parents
    matched = [
        costs[first.nodes.index(a), second.nodes.index(b)] for a, b in alignment.matches.items()
    ]
    gaps = len(first.nodes) + len(second.nodes) - 2 * len(matched)
    assert alignment.distance == pytest.approx(sum(matched) + gap * gaps, abs=1e-9)


@pytest.mark.parametrize("cost", ["standardized", "spearman"])
@given(tree=trees(10), seed=SEEDS)
def test_identical_trees_are_at_distance_zero(cost, tree, seed):
    parents = [int(up[1:]) if up else -1 for up in tree.parents.values()]
    side = side_of(parents, np.random.default_rng(seed).random((len(parents), 20)))
    alignment = run(side, side, cost=cost)
    assert alignment.distance == pytest.approx(0, abs=1e-9)
    assert alignment.matches == {node: node for node in tree.nodes}


def test_a_star_of_ten_leaves_equals_the_best_assignment():
    from scipy.optimize import linear_sum_assignment

    star = tree_of([-1] + [0] * 10)
    costs = random_costs(star, star, 0)
    best = costs[0, 0] + costs[1:, 1:][linear_sum_assignment(costs[1:, 1:])].sum()
    assert align_trees(star, star, costs, 2000, local=False).distance == pytest.approx(best)


def test_a_star_of_forty_leaves_is_refused_by_name():
    star = side_of([-1] + [0] * 40, np.eye(41))
    with pytest.raises(spec.DataError, match="'n0' has 40 children"):
        run(star, star)


def test_an_unmatched_branch_stays_below_its_own_parent():
    first, second = tree_of([-1, 0, 1]), tree_of([-1, 0, 0])
    costs = np.array([[0, 2, 2], [2, 2, 2], [2, 0, 2]])
    alignment = align_trees(first, second, costs, 0.4, local=False)
    assert alignment.parents[alignment.pairs.index((None, "n2"))] == 0


def test_a_local_alignment_finds_a_part_despite_a_batch_effect():
    rng = np.random.default_rng(0)
    parents = [-1, 0, 1, 2, 3, 3, 4, 5, 1, 8]
    centroids = np.zeros((len(parents), 300))
    for node, parent in enumerate(parents):
        centroids[node] = centroids[parent] + rng.normal(size=300)
    part = centroids[[2, 3, 4, 5]] + rng.normal(size=300) + rng.normal(0, 0.2, (4, 300))
    sides = side_of(parents, centroids), side_of([-1, 0, 1, 1], part)
    expected = {("n2", "n0"), ("n3", "n1"), ("n4", "n2"), ("n5", "n3")}
    assert set(run(*sides, local=True).pairs) == expected
    assert {pair[::-1] for pair in run(*sides[::-1], local=True).pairs} == expected
