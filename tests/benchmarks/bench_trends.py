"""Trends beside CellRank's GAM, whose time for a few genes is scaled to as many as we fit."""

import sys
import time

import anndata
import numpy as np
import pandas as pd
import scipy.sparse as sp
from timing import PEERS, WORK, Row, in_peer, process, seconds, simulated

import fatekit as fk
import fatekit_spec as spec
from fatekit.analyses.trends import TrendAnalysis
from fatekit_plugins.trend_fitters import Spline

N_GENES = 2000
CONTEXT = fk.context()


def true_fates(adata):
    """Even odds over the leaves below each cell's branch, with 2% spread over all."""
    truth = adata.uns["truth"]
    names, reaches = list(truth["branches"]), np.zeros((len(truth["parent"]), 4))
    for column, leaf in enumerate(truth["terminal"]):
        branch = names.index(leaf)
        while branch >= 0:
            reaches[branch, column], branch = 1, truth["parent"][branch]
    fates = reaches[pd.Index(names).get_indexer(adata.obs["branch"])]
    return 0.98 * fates / fates.sum(axis=1, keepdims=True) + 0.005


def widened(matrix):
    """Repeat the simulated genes until there are `N_GENES`."""
    columns = np.arange(N_GENES) % matrix.shape[1]
    return matrix[:, columns] if sp.issparse(matrix) else matrix.take(columns, axis=1)


def fitting(cells):
    path, fates_path = simulated(100_000, prepare=True), WORK / f"fates-{cells}.npy"
    adata = anndata.read_h5ad(path)[:cells].copy()
    fates = true_fates(adata)
    np.save(fates_path, fates)
    peer = N_GENES * in_peer(PEERS / "cellrank_trends.py", path, fates_path)["per_gene"]
    counts = anndata.read_h5ad(simulated(100_000)).X[:cells]
    depth = np.asarray(counts.sum(axis=1)).ravel()
    cases = [
        ("Gaussian, dense", "gaussian", adata.layers["Ms"], 100),
        ("Gaussian, sparse", "gaussian", adata.X, 100),
        ("Poisson", "poisson", counts, 10),
        ("negative binomial", "negative_binomial", counts, 10),
    ]
    for label, family, matrix, target in cases:
        values = widened(matrix)
        seen = spec.Observations(
            values=values,
            counts=values,
            genes=range(N_GENES),
            time=adata.obs["true_time"],
            weights=fates[:, 0],
            min_weight=0.01,
            size_factors=depth / np.median(depth),
        )
        ours = seconds(lambda family=family, seen=seen: Spline(family=family).run(seen, CONTEXT))
        yield Row(f"2,000 trends, {label}, {cells:,} cells", ours, peer, target)


def analyse(adata, fates, times, **options):
    analysis = TrendAnalysis(genes="all", **options)
    return analysis.run(
        lambda seen: Spline().run(seen, CONTEXT), adata, None, fates, times, None, CONTEXT
    )


def pulses(n_cells, n_genes, detected):
    """Cells in four lineages, each with `detected` genes that pulse at times of their own."""
    rng = np.random.default_rng(0)
    times, peaks = rng.random(n_cells), rng.random(n_genes).astype(np.float32)
    genes = np.empty((n_cells, detected), np.int32)
    values = np.empty((n_cells, detected), np.float32)
    stride = n_genes // detected
    for cell, now in enumerate(times):
        genes[cell] = stride * np.arange(detected) + rng.integers(stride, size=detected)
        values[cell] = 0.5 + 3 * np.exp(-((peaks[genes[cell]] - now) ** 2) / 0.05)
    starts = np.arange(n_cells + 1, dtype=np.int32) * detected
    adata = anndata.AnnData(sp.csr_matrix((values.ravel(), genes.ravel(), starts)))
    leaning = np.eye(4)[rng.integers(4, size=n_cells)] - 0.25
    fates = pd.DataFrame(0.25 + times[:, None] * leaning, adata.obs_names, list("ABCD"))
    return adata, fates, pd.Series(times, adata.obs_names)


def whole_genome():
    inputs = pulses(100_000, 20_000, detected=2000)
    start = time.perf_counter()
    analyse(*inputs).tables()
    print(time.perf_counter() - start)


def compare():
    # First, since a child's peak memory starts at its parent's.
    _, peak, output = process(sys.executable, __file__)
    work = "Fit, test and cluster 20,000 genes x 100,000 cells x 4 lineages"
    yield Row(work, float(output))
    yield Row(f"{work}: peak memory with the input, beside its limit", peak, 4, 1, "GiB")
    inputs = pulses(2500, 10_000, detected=2000)
    ours = seconds(lambda: analyse(*inputs, lineages=("A",), test=False, n_points=200), repeats=2)
    yield Row("Fit and cluster 10,000 trends, 2,500 cells (the paper: 360 s)", ours)
    for cells in (20_000, 100_000):
        yield from fitting(cells)


if __name__ == "__main__":
    whole_genome()
