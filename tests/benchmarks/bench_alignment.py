"""Alignment beside CAPITAL and tslearn."""

import json
import tempfile

import anndata
import numpy as np
import pandas as pd
import timing
from timing import Row
from tslearn.metrics import dtw

import fatekit as fk
import fatekit_spec as spec
from fatekit.numerics.warping import column_distances
from fatekit_plugins.aligners import TreeAlignment

SETTINGS = {"cluster_key": "clusters", "trajectory_builder.root": "prog0_early"}
CAPITAL_STAGES = ("trees", "tree_alignment", "pseudotime", "dtw", "scores_100_genes")


def replicates(cells):
    return [timing.simulated(cells, seed=seed) for seed in (1, 2)]


def after_preprocessing(pair, changes):
    pipeline = fk.Pipeline.load("align", SETTINGS | changes)
    runs = (pipeline.run(*pair)[0].record.steps for _ in range(3))
    return min(sum(step.seconds for step in run if step.kind != "preprocessor") for run in runs)


def trees_to_scores():
    report = timing.in_peer(timing.YARDSTICK / "time_capital.py", "--cells", 5000, peer="capital")
    peer = sum(report[stage] for stage in CAPITAL_STAGES)
    pair = [anndata.read_h5ad(path) for path in replicates(5000)]
    work = "Trees to gene scores, 2 x 5,000 cells"
    yield Row(f"{work} (1,000 genes; peer: 100)", after_preprocessing(pair, {}), peer, 25)
    as_the_peer = {
        "aligner.dtw.on": "cells",
        "alignment.gene_scores": "cells",
        "alignment.genes": list(pair[0].var_names[:100]),
        "alignment.n_resamples": 0,
    }
    yield Row(f"{work}, cell by cell (100 genes)", after_preprocessing(pair, as_the_peer), peer)


def side(parents, centroids):
    links = {str(node): str(up) if up >= 0 else None for node, up in enumerate(parents)}
    adata = anndata.AnnData(np.array(centroids))
    return spec.Side(adata, spec.Trajectory(pd.Series([*links], [*links], "category"), links))


def trees():
    def seconds(sides):
        context = fk.context()
        return timing.seconds(lambda: TreeAlignment(cost="spearman").run(*sides, None, context))

    cases = timing.SHARED / "reference/tree_alignment_cases.json"
    case = json.loads(cases.read_text())[8]
    peer = timing.in_peer(timing.PEERS / "capital_trees.py", cases, 8, peer="capital")["seconds"]
    sides = [side(case[f"parents{k}"], case[f"centroids{k}"]) for k in (1, 2)]
    yield Row("Tree alignment, 25 x 25 nodes", seconds(sides), peer, 100)
    centroids = np.random.default_rng(0).random((2, 200, 500))
    sides = [side((np.arange(200) - 1) // 5, own) for own in centroids]
    yield Row("Tree alignment, 200 x 200 nodes of degree 5 (at most 1 s)", seconds(sides))


def exact_scores():
    first, second = np.random.default_rng(0).normal(size=(2, 2000, 100))
    ours = timing.seconds(lambda: column_distances(first, second))
    loop = timing.seconds(lambda: list(map(dtw, first.T, second.T)), repeats=2)
    yield Row("Exact scores of 100 genes, 2,000 x 2,000 cells (peer: tslearn)", ours, loop, 10)


def growth():
    command = [timing.FATEKIT, "run", "align"]
    flags = ["--no-report", "--no-cache", *(f"--set={k}={v}" for k, v in SETTINGS.items())]
    for cells in (25_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak, _ = timing.process(*command, *replicates(cells), "-o", folder, *flags)
        yield Row(f"Counts to alignment, 2 x {cells:,} cells", seconds)
        yield Row(f"Counts to alignment, 2 x {cells:,} cells: peak memory", peak, unit="GiB")


def compare():
    for part in (trees_to_scores, trees, exact_scores, growth):
        yield from part()
