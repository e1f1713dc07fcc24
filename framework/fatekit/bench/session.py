"""Getting the jobs of a suite done, and keeping each result so that an interruption loses none."""

import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import attrs
from filelock import FileLock, Timeout

from fatekit.numerics.compiled import thread_count
from fatekit.running.executor import identity
from fatekit.storage.atomic import replacing
from fatekit.storage.folder import check_folder
from fatekit_spec import FatekitError, OptionError
from fatekit_spec.codec import fingerprint

from .cluster import run_on_cluster
from .isolation import Ending
from .jobs import Job
from .local import run_locally

STATE = ".fatekit-bench"
"""The folder, in the output, with a file for each finished run."""


def run_jobs(
    jobs: Sequence[Job],
    folder: Path,
    workers: int | None,
    scheduler: str | None,
    progress: Callable[[float], None],
) -> list[Ending]:
    """Return how each job ended, running those that have not."""
    if workers is not None and (scheduler or workers < 1):
        raise OptionError("workers must be at least 1, and cannot go with a scheduler.")
    check_folder(folder, [])
    state = folder / STATE
    state.mkdir(parents=True, exist_ok=True)
    scoring = [(label, identity(task)) for label, task in jobs[0].metrics.items()]
    paths = {job: state / f"{fingerprint([job.key, scoring])}.json" for job in jobs}
    try:
        lock = FileLock(state / "lock").acquire(blocking=False)
    except Timeout:
        raise FatekitError(f"A suite is running in {folder} already. Choose another.") from None
    with lock:
        # Neighbours in the queue are on different samples, and so do not wait for the same step.
        waiting = sorted(
            (job for job in jobs if not paths[job].exists()),
            key=lambda job: (job.seed, job.entrant.name),
        )
        count = workers or max(1, thread_count() // jobs[0].threads)
        shared = state / "shared"
        running = (
            run_on_cluster(waiting, scheduler) if scheduler else run_locally(waiting, shared, count)
        )
        with closing(running):
            for done, (job, ending) in enumerate(running, len(jobs) - len(waiting) + 1):
                if isinstance(ending.value, FatekitError):
                    raise ending.value
                with replacing(paths[job]) as partial:
                    partial.write_text(json.dumps(attrs.asdict(ending)), "utf-8")
                progress(done / len(jobs))
        shutil.rmtree(shared, ignore_errors=True)
    return [Ending(**json.loads(paths[job].read_text("utf-8"))) for job in jobs]
