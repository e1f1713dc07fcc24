"""Kernels beside CellRank's. Its stochastic kernel alone takes minutes."""

import json
import sys

import anndata
import pandas as pd
from timing import PEERS, SHARED, WORK, Row, in_peer, process, seconds, simulated

import fatekit as fk
from fatekit_plugins.kernels import Connectivity, CytoTrace, Pseudotime, RealTime, Velocity

PANCREAS = SHARED / "reference/pancreas_cellrank.h5ad"


def compare():
    path = simulated(100_000, prepare=True)
    yield from _at_scale(path)
    _, peak, output = process(sys.executable, __file__, path)
    yield Row("`realtime`, 100k cells at 5 time points", json.loads(output))
    yield Row("`realtime`, peak memory with the loaded file (limit 4)", peak, unit="GiB")
    yield _monte_carlo()
    ours = _time(anndata.read_h5ad(PANCREAS), Velocity())
    yield Row("Stochastic velocity, pancreas", ours, _peer(PANCREAS, "stochastic"), 500)


def _at_scale(path):
    adata = anndata.read_h5ad(path)
    for work, kernel, peer, target in [
        ("Deterministic velocity", Velocity(model="deterministic"), "deterministic", 40),
        ("Pseudotime kernel", Pseudotime(time_key="true_time"), "pseudotime", 20),
        ("CytoTRACE kernel", CytoTrace(layer="Ms"), "cytotrace", 20),
    ]:
        yield Row(f"{work}, 100k cells", _time(adata, kernel), _peer(path, peer), target)
    yield Row("Stochastic velocity, 100k cells", _time(adata, Velocity()))
    yield Row("Connectivity kernel, 100k cells", _time(adata, Connectivity()))


def _monte_carlo():
    adata = anndata.read_h5ad(PANCREAS)
    adata = adata[adata.obs["clusters"] == "Alpha"].copy()
    del adata.uns["neighbors"]
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(path := WORK / "alpha_cells.h5ad")
    ours = _time(adata, Velocity(model="monte_carlo"))
    return Row(f"Monte Carlo velocity, {adata.n_obs} cells", ours, _peer(path, "monte_carlo"), 20)


def _time(adata, kernel, repeats=3):
    return seconds(lambda: kernel.run(adata, fk.context()), repeats)


def _peer(path, kernel):
    return in_peer(PEERS / "cellrank_kernel.py", path, kernel)["seconds"]


if __name__ == "__main__":
    course = anndata.read_h5ad(sys.argv[1])
    course.obs["day"] = pd.qcut(course.obs["true_time"], 5, labels=False)
    print(_time(course, RealTime(), repeats=1))
