"""What the framework lends a step while it runs."""

import logging
from collections.abc import Callable

import attrs
import numpy as np

from .kinds import Pseudotime, Solver


@attrs.frozen(kw_only=True)
class Context:
    """`fatekit.context()` makes one for calling a plugin directly."""

    rng: np.random.Generator
    """The only source of randomness, derived from the seed and the step's name."""

    solver: Solver

    pseudotime: Pseudotime
    """For builders and aligners, the pipeline's method; for other steps, the default one."""

    cluster_key: str | None = None
    """The obs column with the clusters, if there are any yet."""

    progress: Callable[[float], None] = lambda _: None
    """Takes the share of the step that is done, from 0 to 1."""

    warn: Callable[[str], None] = logging.getLogger("fatekit").warning
    """Takes a caution for the user: it is logged, and kept in the result and the report."""
