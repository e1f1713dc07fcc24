"""Calling a plugin, and holding it to the contract of its kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fatekit.declare.plan import Task
from fatekit_spec import Chain, Context, FatekitError, InvalidResultError, PluginError
from fatekit_spec.validation import validated


@contextmanager
def blame(task: Task) -> Iterator[None]:
    """Name the plugin behind a bad result or a crash."""
    culprit = f"The {task.label} (package {task.entry.package if task.entry else 'fatekit'})"
    try:
        yield
    except InvalidResultError as error:
        raise PluginError(f"{culprit} returned a bad result: {error}.") from error
    except (FatekitError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"{culprit} failed with {type(error).__name__}: {error}") from error


def call(task: Task, *arguments: Any, context: Context) -> Any:
    """Run a plugin or an analysis on `arguments`, and return its checked result."""
    with blame(task):
        result = task.method.run(*arguments, context)
        return validated(task.kind, result, arguments)


def weighted_sum(tasks: Sequence[Task], chains: Sequence[Chain]) -> Chain:
    """Add the chains of these kernels, with their weights scaled to sum to 1."""
    if len(chains) == 1:
        return chains[0]
    weights = np.array([task.keys.weight for task in tasks])
    first, *others = (w * c.matrix for w, c in zip(weights / weights.sum(), chains, strict=True))
    details = {
        f"{task.name}.{key}": value
        for task, chain in zip(tasks, chains, strict=True)
        for key, value in chain.details.items()
    }
    backward = any(chain.backward for chain in chains)
    return Chain(sum(others, first), chains[0].cells, backward=backward, details=details)
