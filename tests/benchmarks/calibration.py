"""Simulation studies of `[compare]` and `[uncertainty]`, through the preset `fates`.

    python tests/benchmarks/calibration.py [STUDY...]

Each study takes up to a few minutes, and prints the table that the docs hold.
"""

import logging
import sys

import numpy as np
import pandas as pd
import scipy.stats

import fatekit as fk
from fatekit_plugins.datasets import Simulated

LEVEL = 0.05
FATES = ["Alpha", "Beta", "Gamma"]
BY_SAMPLE = {"condition_key": "condition", "sample_key": "sample"}
INTERVALS = {
    "estimator.terminal": FATES,
    "uncertainty.n_state_draws": 0,
    "pseudotime": False,
    "trend_fitter": False,
}


def null():
    """Experiments without an effect: the share of tests with p < 0.05."""
    return {"3 + 3 samples of 200": _experiments(200, (50, 50), replicates=3, n_cells=200)}


def power():
    """A shift from 50:50 to 70:30: the share of tests with p < 0.05."""
    return {
        f"{n} + {n} samples of 500": _experiments(50, (70, 30), replicates=n, n_cells=500)
        for n in (4, 3)
    }


def batches():
    """The same shift, with two batches that each hold both conditions."""
    design = {"replicates": 4, "n_cells": 250, "batch_effect": 0.5}
    return {
        "uncorrected": _experiments(20, (70, 30), **design),
        "batch_key": _experiments(
            20, (70, 30), {"preprocessor.neighbors.batch_key": "batch"}, **design
        ),
    }


def coverage():
    """How often a 95% interval holds the simulator's fate probability."""
    settings = [(2000, 5), (1000, 5), (500, 5), (250, 5), (1000, 1), (1000, 0.3)]
    return {
        f"{n_cells} cells, depth {depth}": pd.DataFrame(
            _against_truth(*_simulate(seed, n_cells=n_cells, depth=depth)) for seed in range(5)
        ).mean()
        for n_cells, depth in settings
    }


def repeats():
    """How often a 95% interval holds the mean estimate over repeated experiments.

    The experiments share 100 cells, whose fates are followed, and no other cell.
    """
    return {
        f"{n_cells} cells, depth {depth}": _against_repeats(n_cells, depth)
        for n_cells, depth in [(1000, 5), (500, 5), (1000, 1)]
    }


def _simulate(seed, **options):
    sample = Simulated(**options).run(None, fk.context(seed=seed))
    return sample.inputs[0], sample.truth.inputs[0].fates


def _experiments(count, treated_shares, changes=None, **options):
    pipeline = fk.Pipeline.load("fates", {"compare": BY_SAMPLE} | (changes or {}))
    rows = []
    for seed in range(count):
        adata, _ = _simulate(seed, shares=(50, 50), treated_shares=treated_shares, **options)
        rows.append(_outcome(pipeline.run(adata)))
    return pd.DataFrame(rows).astype(float).mean()


def _outcome(result):
    """An experiment that finds no fate called Alpha counts as one that finds no shift."""
    effects = result.comparison
    alpha = effects.fates.set_index("state").reindex(["Alpha"]).iloc[0]
    early = result.revise({"compare.clusters": ["Progenitor"]}).comparison.fates
    early = early.set_index("state").reindex(["Alpha"]).iloc[0]
    by_condition = result.fates.iloc[:, 0].groupby(result.data.obs["condition"], observed=True)
    by_cell = scipy.stats.ttest_ind(*(cells for _, cells in by_condition), nan_policy="omit")
    return {
        "right states": sorted(result.fates) == FATES[:2],
        "Alpha": alpha["pval"] < LEVEL,
        "any fate, by q": (effects.fates["qval"] < LEVEL).any(),
        "effect": alpha["effect"],
        "in progenitors": early["pval"] < LEVEL,
        "effect there": early["effect"],
        "progress": effects.progress["pval"].iloc[0] < LEVEL,
        "genes": (effects.genes["pval"].dropna() < LEVEL).mean(),
        "any gene, by q": (effects.genes["qval"] < LEVEL).any(),
        "cells as replicates": by_cell.pvalue < LEVEL,
    }


def _against_truth(adata, truth):
    result = fk.Pipeline.load("fates", INTERVALS).run(adata)
    lower, upper = result.uncertainty.lower, result.uncertainty.upper
    truth = truth.loc[lower.index, lower.columns]
    miss = np.maximum(lower - truth, truth - upper).to_numpy()
    is_open = ((truth > 0.05) & (truth < 0.95)).to_numpy()
    return {
        "width": result.uncertainty.width.mean(axis=None),
        "error": (result.fates - truth).abs().mean(axis=None),
        "covered": np.mean(miss <= 0),
        "within 0.01": np.mean(miss <= 0.01),
        "undecided, covered": np.mean(miss[is_open] <= 0),
    }


def _against_repeats(n_cells, depth, count=10, followed=100):
    pool, _ = _simulate(0, n_cells=followed + count * (n_cells - followed), depth=depth)
    shared = pool.obs_names[:followed]
    results = [
        fk.Pipeline.load("fates", INTERVALS).run(pool[np.r_[:followed, others]])
        for others in np.split(np.arange(followed, pool.n_obs), count)
    ]
    fates, lower, upper = (
        np.stack([table.loc[shared, FATES] for table in tables])
        for tables in zip(
            *((r.fates, r.uncertainty.lower, r.uncertainty.upper) for r in results), strict=True
        )
    )
    of_the_others = (fates.sum(axis=0) - fates) / (count - 1)
    miss = np.maximum(lower - of_the_others, of_the_others - upper)
    return {
        "width": np.mean(upper - lower),
        "covered": np.mean(miss <= 0),
        "within 0.01": np.mean(miss <= 0.01),
    }


STUDIES = {study.__name__: study for study in (null, power, batches, coverage, repeats)}

if __name__ == "__main__":
    logging.getLogger("fatekit").setLevel(logging.ERROR)
    for name in sys.argv[1:] or STUDIES:
        table = pd.DataFrame(STUDIES[name]()).T.round(3).to_string()
        print(name, STUDIES[name].__doc__.splitlines()[0], table, "", sep="\n", flush=True)
