"""The context that a step runs in."""

import zlib
from typing import Any

import numpy as np

from fatekit.declare.plan import default_task
from fatekit.registry import installed
from fatekit_spec import Context


def generator(seed: int, name: str) -> np.random.Generator:
    """Derive a stream from the step's name, so that adding a step changes no other."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def context(seed: int = 0, **fields: Any) -> Context:
    """Return a context for calling a plugin directly; `fields` replace the defaults."""
    for kind in ("solver", "pseudotime"):
        if kind not in fields:
            fields[kind] = default_task(kind, installed()).method
    fields.setdefault("rng", np.random.default_rng(seed))
    return Context(**fields)
