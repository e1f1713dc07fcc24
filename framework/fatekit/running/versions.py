"""Which code a result came from."""

import importlib.metadata
import inspect
import platform
import sys
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from fatekit.declare.plan import Task
from fatekit.registry import LOCAL
from fatekit_spec.codec import fingerprint

LIBRARIES = ("fatekit", "anndata", "igraph", "numba", "numpy", "pandas", "scipy")


@cache
def _version(distribution: str) -> str:
    with suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(distribution)
    return "unknown"


def versions(tasks: Iterable[Task]) -> dict[str, str]:
    """Return the versions of Python, the main libraries, and these plugins and their extras."""
    found = {"python": platform.python_version()} | {name: _version(name) for name in LIBRARIES}
    for entry in (task.entry for task in tasks if task.entry):
        if entry.package != LOCAL:
            found[entry.package] = entry.version
        found |= {name: _version(name) for name in getattr(entry.cls.extra, "modules", ())}
    return found


def revision(task: Task) -> str:
    """Return text that changes with the code behind a step, in an editable install too."""
    cls: type = type(task.method)
    if task.entry and task.entry.package == LOCAL:
        return _identity(cls)
    packages = ("fatekit", "fatekit_spec", cls.__module__.partition(".")[0])
    return str([versions([task]), *map(_source_stamp, packages)])


@cache
def _identity(cls: type) -> str:
    """A class from a notebook may be redefined at any time, so it is equal only to itself."""
    return uuid.uuid4().hex


@cache
def _source_stamp(package: str) -> str:
    path = Path(inspect.getfile(sys.modules[package]))
    sources = sorted(path.parent.rglob("*.py")) if path.stem == "__init__" else [path]
    return fingerprint([source.read_bytes().hex() for source in sources])
