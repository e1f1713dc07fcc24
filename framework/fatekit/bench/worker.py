"""A worker: `python -m fatekit.bench.worker FOLDER` reads jobs, and writes how each ended.

It is started by name and not by multiprocessing, which would run the user's script again. It loads
the libraries once, and runs no job itself: each step of one gets a process that starts from here.
"""

import gc
import os
import pickle
import sys
from functools import partial
from pathlib import Path

from fatekit.demo import demo_data
from fatekit.numerics.compiled import limit_threads
from fatekit.pipeline import Pipeline

from .isolation import Ending, Gauge, Limits, isolated


def serve(folder: Path) -> None:
    # Whatever plugins read or print must not reach the pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _warm_up()
    while requests.peek():
        pickle.dump(_perform(folder, *pickle.load(requests)), replies)
        replies.flush()


def _warm_up() -> None:
    """Load the code that most pipelines use, so that no run spends its time on that."""
    import networkx  # noqa: F401
    import scipy.optimize  # noqa: F401

    adata = demo_data()
    del adata.obs  # Without labels, the cells are clustered too.
    with limit_threads(1):
        Pipeline.load("fates").run(adata)
    gc.freeze()


def _perform(folder: Path, job: bytes, limits: Limits, has_baseline: bool) -> Ending:
    made = isolated(partial(_step, job, "make_sample", folder), Limits())
    if made.status != "ok":
        return made
    if has_baseline:  # If it fails, there are no scores of stability.
        isolated(partial(_step, job, "run_baseline", folder), limits)
    return isolated(partial(_step, job, "run_and_score", folder), limits)


def _step(job: bytes, name: str, folder: Path, gauge: Gauge) -> Ending:
    """Unpickling imports the job's plugins, so it too happens in isolation."""
    ending: Ending = getattr(pickle.loads(job), name)(folder, gauge)
    return ending


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
