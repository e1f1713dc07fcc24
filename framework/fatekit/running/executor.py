"""Runs steps one by one: reuses what is stored, times the rest, and keeps their cautions."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from fatekit.declare.plan import Task
from fatekit_spec import Context
from fatekit_spec.codec import fingerprint
from fatekit_spec.values import values_of

from .cache import Store
from .contexts import generator
from .record import StepRecord
from .versions import revision

Watcher = Callable[[str], AbstractContextManager[Callable[[float], None]]]
"""Is told a step's label, and yields the function that takes its progress."""

logger = logging.getLogger("fatekit")


@contextmanager
def log_steps(label: str) -> Iterator[Callable[[float], None]]:
    logger.info("Running %s", label)
    yield lambda _: None


def identity(task: Task) -> list[Any]:
    """Return all that a task's result depends on, other than its arguments and context."""
    files = [np.fromfile(Path(file), np.uint8) for file in task.method.files]
    return [task.kind, task.name, revision(task), values_of(task.method), files]


@attrs.define
class Executor:
    stores: Sequence[Store] = ()
    watcher: Watcher = log_steps
    steps: list[StepRecord] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)
    keys: set[str] = attrs.Factory(set)
    tasks: list[Task] = attrs.Factory(list)
    """Every plugin and analysis that had a part in the result."""

    def run(
        self,
        task: Task,
        compute: Callable[[Context], Any],
        *,
        context: Context,
        seed: int,
        depends_on: Sequence[Any],
        known: Mapping[str, Any],
        number: int | None = None,
    ) -> tuple[Any, str]:
        """Return the result of a step on input `number`, and the key that later steps depend on."""
        key = fingerprint([identity(task), seed, list(depends_on)])
        start = time.perf_counter()
        label = f"{task.kind} {task.name}" if task.entry else task.kind
        with self.watcher(label if number is None else f"{label} (input {number})") as progress:
            hits = ((i, store.get(key, known)) for i, store in enumerate(self.stores))
            misses, stored = next((hit for hit in hits if hit[1]), (len(self.stores), None))
            if stored:
                value, cautions, computed_seconds = stored
            else:
                cautions = []
                rng = generator(seed, f"{task.kind}.{task.name}")
                value = compute(
                    attrs.evolve(context, rng=rng, progress=progress, warn=cautions.append)
                )
            seconds = round(time.perf_counter() - start, 4)
            if not stored:
                computed_seconds = seconds
            for store in self.stores[:misses]:
                store.put(key, (value, cautions, computed_seconds), known)
        for caution in cautions:
            self.warn(caution, number)
        self.steps.append(
            StepRecord(task.kind, task.name, seconds, computed_seconds, number, bool(stored))
        )
        self.keys.add(key)
        self.tasks.append(task)
        return value, key

    def mark_last_idle(self) -> None:
        """Note that the last step had nothing to do, so that it is not cited."""
        self.steps[-1] = attrs.evolve(self.steps[-1], idle=True)
        self.tasks.pop()

    def warn(self, caution: str, number: int | None = None) -> None:
        note = caution if number is None else f"Input {number}: {caution}"
        if note not in self.notes:
            self.notes.append(note)
            logger.warning("%s", note)
