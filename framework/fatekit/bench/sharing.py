"""Work that runs have in common: done once, and charged to each of them."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs
from filelock import FileLock
from numba.core import event

from fatekit.running.cache import Cache
from fatekit.storage.atomic import replacing
from fatekit_spec.codec import Packed

from .isolation import Gauge


def write_once(path: Path, make: Callable[[], Any]) -> None:
    """Store what `make` returns, unless another process has, or is about to."""
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with replacing(path) as partial:
                Packed.of(make()).save(partial)


def read(path: Path) -> Any:
    return Packed.load(path).unpack()


@attrs.define
class SharedSteps:
    """The store of one run. It keeps with each step what it cost when it was computed.

    Compiling is left out of the time: it falls on whichever run comes first.
    """

    folder: Path
    gauge: Gauge
    seconds: float = 0.0
    memory: float = 0.0

    _lock: ExitStack = attrs.field(init=False, factory=ExitStack)
    _timer: ExitStack = attrs.field(init=False, factory=ExitStack)
    _start: float = attrs.field(init=False, default=0.0)

    def get(self, key: str, known: Mapping[str, Any]) -> Any | None:
        """After a miss the step stays locked until `put`, so that other runs wait for it."""
        self._lock.enter_context(FileLock(self.folder / f"{key}.lock"))
        if stored := Cache(self.folder).get(key, known):
            self._lock.close()
            return self._charged(*stored)
        self._timer.enter_context(event.install_timer("numba:compiler_lock", self._leave_out))
        self._start = time.perf_counter()
        return None

    def put(self, key: str, value: Any, known: Mapping[str, Any]) -> None:
        self._timer.close()
        cost = time.perf_counter() - self._start, self.gauge.peak()
        with self._lock:
            Cache(self.folder).put(key, (value, *cost), known)
        self._charged(value, *cost)

    def _leave_out(self, seconds: float) -> None:
        self._start += seconds

    def _charged(self, value: Any, seconds: float, memory: float) -> Any:
        self.seconds += seconds
        self.memory = max(self.memory, memory)
        return value
