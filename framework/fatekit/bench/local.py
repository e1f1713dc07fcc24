"""Running jobs on this machine."""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from pathlib import Path

import cloudpickle

from fatekit_spec import FatekitError

from .isolation import Ending, kill_tree
from .jobs import Job

LOG = "workers.log"


def request_for(job: Job) -> bytes:
    """cloudpickle lets plugins from a script or a notebook take part."""
    return pickle.dumps((cloudpickle.dumps(job), job.limits, job.baseline is not None))


class Workers:
    """Worker processes that share a folder: one for each thread that is waiting for a job."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self._started: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []

    def perform(self, request: bytes) -> Ending:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._start()
        assert worker.stdin
        assert worker.stdout
        try:
            worker.stdin.write(request)
            worker.stdin.flush()
            ending: Ending = pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError):
            raise FatekitError(
                f"A worker ended with the code {worker.wait()}; {self.folder / LOG} may say why. "
                "Run the suite again to resume it."
            ) from None
        self._idle.append(worker)
        return ending

    def _start(self) -> "subprocess.Popen[bytes]":
        with (self.folder / LOG).open("ab") as log:
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", "fatekit.bench.worker", self.folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for this process, which then ends the workers.
            )
        self._started.append(worker)
        return worker

    def close(self) -> None:
        for worker in self._started:
            if worker.poll() is None:
                kill_tree(worker.pid)
            with suppress(BrokenPipeError), worker:  # Closes the pipes, and waits.
                pass


def run_locally(jobs: Sequence[Job], folder: Path, count: int) -> Generator[tuple[Job, Ending]]:
    """Yield each job as it ends, with `count` running at a time."""
    with ThreadPoolExecutor(count) as threads, closing(Workers(folder)) as workers:
        try:
            futures = {threads.submit(workers.perform, request_for(job)): job for job in jobs}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
