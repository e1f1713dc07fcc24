"""Running jobs on a Dask cluster. Its workers need fatekit and the data, but no shared disk."""

import importlib.util
import shutil
import threading
import uuid
from collections.abc import Generator, Sequence
from pathlib import Path

from fatekit_spec import FatekitError

from .isolation import Ending
from .jobs import Job
from .local import Workers, request_for

_workers: dict[str, Workers] = {}
"""On a Dask worker, the processes of each suite that it is serving."""

_lock = threading.Lock()


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[Job, Ending]]:
    """Yield each job as it ends. Dask gives those of a lost worker to another."""
    if not importlib.util.find_spec("distributed"):
        raise FatekitError('A scheduler needs Dask. Install with: pip install "fatekit[dask]"')
    import distributed

    token = uuid.uuid4().hex
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FatekitError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        futures = {
            client.submit(_perform, token, request_for(job), pure=False, priority=-place): job
            for place, job in enumerate(jobs)
        }
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    yield futures[future], future.result()
                except distributed.KilledWorker:
                    yield futures[future], Ending("failed", "Every worker that ran it died.")
        finally:
            client.cancel(list(futures))
            client.run(_close, token, on_error="ignore")


def _perform(token: str, request: bytes) -> Ending:
    from distributed import get_worker

    with _lock:
        if token not in _workers:
            _workers[token] = Workers(Path(get_worker().local_directory, f"fatekit-{token}"))
    return _workers[token].perform(request)


def _close(token: str) -> None:
    if workers := _workers.pop(token, None):
        workers.close()
        shutil.rmtree(workers.folder)
