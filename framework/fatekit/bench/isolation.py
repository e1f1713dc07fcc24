"""Calling a function in a process of its own, with limits on time and memory."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Literal

import attrs
import psutil

from fatekit.memory import GIB

Status = Literal["ok", "skipped", "failed", "timed_out", "out_of_memory"]

POLL_SECONDS = 0.01

# A fork starts with the libraries loaded, but only Linux's own are safe to fork with.
_processes: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


@attrs.frozen
class Ending:
    status: Status
    reason: str = ""
    value: Any = None


@attrs.frozen
class Limits:
    seconds: float = float("inf")
    memory: float = float("inf")
    """In GiB."""

    def breach(self, seconds: float, memory: float) -> Ending | None:
        if memory > self.memory:
            return Ending("out_of_memory", f"It took over max_memory, {self.memory:g} GiB.")
        if seconds > self.seconds:
            return Ending("timed_out", f"It took over max_seconds, {self.seconds:g} s.")
        return None


class Gauge:
    """The clock and the peak memory of an isolated process, which it shares with its watcher."""

    def __init__(self) -> None:
        self._start = _processes.RawValue("d", time.monotonic())
        self._peak = _processes.RawValue("d", 0.0)

    def restart(self) -> None:
        self._start.value, self._peak.value = time.monotonic(), 0.0

    def seconds(self) -> float:
        return float(time.monotonic() - self._start.value)

    def peak(self, pid: int | None = None) -> float:
        """Look at the process, by default this one, and return the most GiB seen so far."""
        with suppress(psutil.NoSuchProcess):
            self._peak.value = max(psutil.Process(pid).memory_info().rss / GIB, self._peak.value)
        return float(self._peak.value)


def isolated(function: Callable[[Gauge], Ending], limits: Limits) -> Ending:
    """Return what `function` returns in a new process, or why it did not."""
    gauge, master = Gauge(), os.getppid()
    receiver, sender = _processes.Pipe(duplex=False)
    process = _processes.Process(target=_answer, args=(function, gauge, sender))
    process.start()
    sender.close()
    try:
        while not receiver.poll(POLL_SECONDS) and process.is_alive():
            if breach := limits.breach(gauge.seconds(), gauge.peak(process.pid)):
                return breach
            if os.getppid() != master:
                sys.exit("Nobody is left to wait for this run.")
        with suppress(EOFError):
            if receiver.poll():
                ending: Ending = receiver.recv()
                return ending
        process.join(1)
        return Ending("failed", f"Its process ended with the code {process.exitcode}.")
    finally:
        if process.is_alive():
            kill_tree(process.pid)
        process.join()
        receiver.close()


def _answer(function: Callable[[Gauge], Ending], gauge: Gauge, sender: Connection) -> None:
    try:
        sender.send(function(gauge))
    except MemoryError as error:
        sender.send(Ending("out_of_memory", f"The machine ran out of memory. {error}".strip()))
    except Exception as error:
        sender.send(Ending("failed", str(error) or type(error).__name__))


def kill_tree(pid: int) -> None:
    """End a process, and all that it started."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        root.suspend()  # So that it starts no more.
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
