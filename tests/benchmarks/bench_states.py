"""Macrostates beside CellRank's, with the Schur vectors in hand on both sides."""

from functools import cache

import anndata
import attrs
from timing import PEERS, SHARED, YARDSTICK, Row, in_peer, seconds, simulated

import fatekit as fk
from fatekit_plugins.estimators import GPCCA

REFERENCE = SHARED / "reference/pancreas_cellrank.h5ad"


class RememberingSolver:
    """Decomposes one chain once, so that repeats time everything else."""

    def __init__(self, chain, context):
        self._schur = cache(lambda *what: context.solver.schur(chain.matrix, *what, context))

    def schur(self, _matrix, count, which, _context):
        return self._schur(count, which)


def chain_of(path):
    velocity = fk.kernel("velocity", model="deterministic")
    pipeline = fk.Pipeline(kernel=0.8 * velocity + 0.2 * fk.kernel("connectivity"))
    return pipeline.run(anndata.read_h5ad(path)).chain


def macrostate_seconds(chain, n_states):
    context = fk.context(warn=lambda _: None)
    context = attrs.evolve(context, solver=RememberingSolver(chain, context))
    return seconds(lambda: GPCCA(n_states=n_states).run(chain, context))


def compare():
    pancreas = chain_of(REFERENCE)
    peer = in_peer(PEERS / "cellrank_macrostates.py", REFERENCE, 12)["macrostates"]
    yield Row("12 macrostates, reference pancreas", macrostate_seconds(pancreas, 12), peer, 10)
    yield Row("30 macrostates, reference pancreas", macrostate_seconds(pancreas, 30))
    yield Row("Default macrostates, reference pancreas", macrostate_seconds(pancreas, None))

    path = simulated(100_000, prepare=True)
    large = chain_of(path)
    peer = in_peer(YARDSTICK / "time_cellrank.py", path, "--states", 7, "--time-key", "none")[
        "macrostates"
    ]
    yield Row("7 macrostates, 100k cells", macrostate_seconds(large, 7), peer, 20)
    yield Row("Default macrostates, 100k cells", macrostate_seconds(large, None))
