"""A pipeline for every built-in method and analysis: what to time, the preset, and its changes."""

from typing import NamedTuple


class Case(NamedTuple):
    label: str
    """Starts with the kind and the name of what is timed."""

    preset: str = "fates"
    changes: dict = {}  # noqa: RUF012  # never modified
    timed: tuple[str, ...] = ()
    """The kinds of step to add up, if the method has no step of its own."""


ROOT = {"trajectory_builder.root": "Progenitor"}
TIMED_ROOT = {"pseudotime.root": "Progenitor"}
INTEGRATED = "normalize", "harmonypy", "neighbors", "velocity"
COMPARE = {"compare.condition_key": "condition", "compare.sample_key": "sample"}


def changed(label, changes, *timed, preset="fates"):
    return Case(label, preset, changes, timed)


CASES = [
    *map(Case, ("preprocessor normalize", "preprocessor neighbors", "preprocessor velocity")),
    changed("preprocessor neighbors, batches", {"preprocessor.neighbors.batch_key": "sample"}),
    changed("preprocessor leiden", {"cluster_key": None}),
    changed("preprocessor umap", {"preprocessor.umap": True}),
    changed("preprocessor magic", {"preprocessor.magic": True}),
    changed("preprocessor harmonypy", {"preprocessor": [{"use": name} for name in INTEGRATED]}),
    changed(
        "preprocessor scvelo, stochastic",
        {"preprocessor.scvelo": True, "preprocessor.scvelo.model": "stochastic"},
    ),
    *map(Case, ("kernel velocity", "kernel connectivity")),
    changed("kernel velocity, deterministic", {"kernel.velocity.model": "deterministic"}),
    changed("kernel velocity, Monte Carlo", {"kernel.velocity.model": "monte_carlo"}),
    Case("kernel pseudotime", "fates-pseudotime", TIMED_ROOT),
    Case("kernel cytotrace", "fates-cytotrace"),
    Case("kernel realtime", "fates-realtime"),
    changed(
        "kernel precomputed",
        {"kernel.precomputed": True, "kernel.precomputed.matrix": "connectivities"},
    ),
    Case("estimator gpcca"),
    changed("estimator cflare", {"estimator.use": "cflare"}),
    changed("estimator pygpcca", {"estimator.use": "pygpcca", "estimator.method": "krylov"}),
    changed("solver scipy", {}, "estimator", "fates"),
    changed("solver petsc", {"solver.use": "petsc"}, "estimator", "fates"),
    Case("pseudotime dpt"),
    changed("pseudotime palantir", {"pseudotime.use": "palantir"}),
    changed("pseudotime cytotrace", {"pseudotime.use": "cytotrace"}),
    changed("pseudotime column", {"pseudotime.use": "column", "pseudotime.time_key": "day"}),
    *map(Case, ("fates fates", "drivers drivers", "trends trends")),
    changed("fates fates, absorption times", {"fates.absorption_times": True}),
    changed("drivers drivers, permutations", {"drivers.test": "permutation"}),
    changed("trend_fitter spline, all genes", {"trends.genes": "all"}, "trends"),
    changed(
        "trend_fitter spline, all genes' counts",
        {"trends.genes": "all", "trend_fitter.family": "negative_binomial"},
        "trends",
    ),
    changed("trend_fitter pygam", {"trend_fitter.use": "pygam"}, "trends"),
    changed("uncertainty uncertainty, 40 draws", {"uncertainty.n_draws": 40}),
    changed("compare compare", COMPARE),
    Case("trajectory_builder mst", "align", ROOT),
    Case("trajectory_builder paga", "align", ROOT | {"trajectory_builder.use": "paga"}),
    Case("trajectory_builder given", "align", ROOT | {"trajectory_builder.use": "given"}),
    Case("trajectory_builder fate_tree", "align", {"trajectory_builder.use": "fate_tree"}),
    Case("aligner tree_dp", "align", ROOT | {"aligner.dtw": False}, ("alignment",)),
    Case("aligner dtw, after tree_dp", "align", ROOT, ("alignment",)),
]
