"""How often the default states are exactly right: score_states.py [AREA ...]

None of these subsamples or trees was used to design the rule.
"""

import itertools
import sys

import anndata
import numpy as np
from timing import SHARED, YARDSTICK

import fatekit as fk

sys.path.append(str(YARDSTICK))
from simulate import simulate

ENDOCRINE = ["Alpha", "Beta", "Delta", "Epsilon"]


def judge(adata, key, origins, fates, **changes):
    """Return what went wrong, if anything."""
    changes = {"cluster_key": key, "trend_fitter": False, "pseudotime": False, **changes}
    states = fk.Pipeline.load("fates", changes).run(adata).states
    by_state = adata.obs[key].astype(str).groupby(states.labels, observed=True)
    main = by_state.agg(lambda cells: cells.mode()[0])
    initial, terminal = sorted(main[list(states.initial)]), sorted(main[list(states.terminal)])
    is_right = len(initial) == 1 and initial[0] in origins and terminal == sorted(fates)
    return None if is_right else (initial, terminal)


def trees(settings):
    for n_cells, n_fates, biology in settings:
        adata = simulate(n_cells, 1000, n_fates, seed=1, biology=biology)
        yield judge(adata, "branch", ["prog0"], adata.uns["truth"]["terminal"])


def subsamples(name, count, *truth, **changes):
    adata = anndata.read_h5ad(SHARED / "data" / f"{name}.h5ad")
    for seed in range(200, 200 + count):
        is_kept = np.random.default_rng(seed).random(adata.n_obs) < 0.9
        yield judge(adata[is_kept].copy(), *truth, **changes)


def pancreas(count, **changes):
    return subsamples("pancreas_2531", count, "clusters", ["Ngn3 low EP"], ENDOCRINE, **changes)


AREAS = {
    "trees": trees(itertools.product([2500], range(2, 9), range(200, 203))),
    "small-trees": trees(itertools.product([1000], range(2, 9), range(204, 206))),
    "large-trees": trees([(10_000, 8, 110), (10_000, 3, 111), (30_000, 6, 112), (100_000, 8, 113)]),
    "pancreas": pancreas(20),
    "deterministic": pancreas(10, **{"kernel.velocity.model": "deterministic"}),
    "20-neighbors": pancreas(10, **{"preprocessor.neighbors.n_neighbors": 20}),
    "50-neighbors": pancreas(10, **{"preprocessor.neighbors.n_neighbors": 50}),
    "ductal": subsamples("pancreas_3696", 10, "clusters", ["Ductal", "Ngn3 low EP"], ENDOCRINE),
    "dyngen": subsamples(
        "sim_dyngen_bifurcating", 10, "lineage", ["sA -> sB"], ["sC -> sEndC", "sD -> sEndD"]
    ),
    "sergio": subsamples("sim_sergio_ds6_rep0", 10, "cell_type", ["0"], ["3", "4", "5"]),
}

if __name__ == "__main__":
    for area in sys.argv[1:] or AREAS:
        verdicts = list(AREAS[area])
        mistakes = [verdict for verdict in verdicts if verdict]
        print(f"{area}: {len(verdicts) - len(mistakes)} of {len(verdicts)}", *mistakes, flush=True)
