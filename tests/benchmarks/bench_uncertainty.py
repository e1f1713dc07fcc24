"""A hundred draws, beside CellRank's one analytical kernel, which takes minutes."""

import anndata
from timing import PEERS, SHARED, Row, in_peer

import fatekit as fk

PANCREAS = SHARED / "reference/pancreas_cellrank.h5ad"


def compare():
    peer = in_peer(PEERS / "cellrank_kernel.py", PANCREAS, "stochastic")["seconds"]
    yield Row("100 draws of `[uncertainty]`, pancreas", hundred_draws(), peer, 10)


def hundred_draws():
    changes = {"trend_fitter": False, "pseudotime": False, "uncertainty.n_draws": 100}
    result = fk.Pipeline.load("fates", changes).run(anndata.read_h5ad(PANCREAS))
    return next(step.seconds for step in result.record.steps if step.kind == "uncertainty")
