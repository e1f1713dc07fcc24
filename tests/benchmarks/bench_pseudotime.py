"""Pseudotimes beside scanpy's and Palantir's, from the same root cell."""

import anndata
import numpy as np
from scipy.stats import spearmanr
from timing import PEERS, Row, in_peer, seconds, simulated

import fatekit as fk
from fatekit_plugins.pseudotimes import DiffusionPseudotime, Palantir


def compare():
    path = simulated(100_000, prepare=True)
    adata = anndata.read_h5ad(path)
    for method in (DiffusionPseudotime(), Palantir()):
        yield from _beside_original(method, adata, path)


def _beside_original(method, adata, path):
    name, root = method.name, int(adata.obs["true_time"].argmin())
    peer = in_peer(PEERS / "original_pseudotime.py", path, name, root)
    runs = []
    ours = seconds(lambda: runs.append(method.run(adata, np.array([root]), fk.context())), 2)
    yield Row(f"`{name}`, {adata.n_obs:,} cells", ours, peer["seconds"], 3)
    for work, first, second in [
        ("Spearman with the original", runs[0], peer["times"]),
        ("Spearman with true time", runs[0], adata.obs["true_time"]),
        ("the original's with true time", peer["times"], adata.obs["true_time"]),
    ]:
        yield Row(f"`{name}`: {work}", spearmanr(first, second).statistic, unit="")
