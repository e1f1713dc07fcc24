"""The first MPI rank leads; the others wait for their rows of a job."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5
from petsc4py import PETSc

# Starting SLEPc is collective, so every rank must import it before the ranks part ways.
from slepc4py import SLEPc  # noqa: F401

from fatekit_spec import Array, Sparse

Job = Callable[..., Array]
"""Takes the distributed matrix, this rank's rows of a block, and options; returns its rows."""

# Outside a session no other rank is listening. pkl5 lifts MPI's limit of 2 GiB a message.
_teams = [pkl5.Intracomm(MPI.COMM_SELF)]


@contextmanager
def session() -> Iterator[bool]:
    """Yield True on the first rank. The others serve until it leaves, however it does."""
    team = pkl5.Intracomm(MPI.COMM_WORLD)
    if team.rank > 0:
        while share := _hand_out(team, None):
            _work(team, *share)
        yield False
        return
    _teams.append(team)
    try:
        yield True
    finally:
        _hand_out(_teams.pop(), [None] * team.size)


def by_rows(job: Job, matrix: Sparse, block: Array, *options: Any) -> Array:
    """Run a job on all ranks, each with its rows of the matrix and of the block."""
    team = _teams[-1]
    bounds = pairwise(len(block) * rank // team.size for rank in range(team.size + 1))
    shares = [(job, matrix[start:stop], block[start:stop], options) for start, stop in bounds]
    return np.vstack(_work(team, *_hand_out(team, shares)))


def _hand_out(team: Any, shares: list[Any] | None) -> Any:
    # A blocking call would spin, and take cores from the first rank while it runs the pipeline.
    everyone = team.Ibarrier()
    while not everyone.Test():
        time.sleep(0.002)
    return team.scatter(shares)


def _work(team: Any, job: Job, rows: Sparse, block: Array, options: tuple[Any, ...]) -> Any:
    try:
        rows.sort_indices()
        csr = rows.indptr.astype(PETSc.IntType), rows.indices.astype(PETSc.IntType), rows.data
        sizes = rows.shape, rows.shape  # (local, global), for rows and for columns
        matrix = PETSc.Mat().createAIJ(sizes, csr=csr, comm=MPI.Intracomm(team))
        result = job(matrix, block, *options)
        matrix.destroy()
        return team.gather(result)
    except BaseException:
        # The other ranks are inside a collective call, which only an abort can end.
        if team.size > 1:
            traceback.print_exc()
            team.Abort(1)
        raise
