"""Kernels that misbehave, for the tests of the harness. Its workers import them by name."""

import os
import time
from pathlib import Path
from typing import Literal

import attrs
import numpy as np

import fatekit_spec as spec


@attrs.frozen
class Unruly(spec.Kernel):
    name = "unruly"

    does: Literal["nothing", "raise", "exit", "hang", "hoard", "chatter"] = "nothing"
    seconds: float = 0.0
    gib: float = 0.0

    diary: str | None = None
    """A file that gets a line for each call: the process, and the obs columns that it saw."""

    def run(self, adata, context):
        if self.diary:
            with Path(self.diary).open("a") as diary:
                diary.write(" ".join([str(os.getpid()), *adata.obs, *adata.obsm]) + "\n")
        held = [np.ones(int(self.gib * 2**27))]
        time.sleep(self.seconds)
        match self.does:
            case "raise":
                raise ZeroDivisionError("no luck")
            case "exit":
                os._exit(7)
            case "hang":
                time.sleep(600)
            case "hoard":
                for _ in range(40):
                    held.append(np.ones(2**24))
            case "chatter":
                os.write(1, b"converged!\n")
        return spec.Chain.from_weights(np.eye(adata.n_obs, k=1), adata.obs_names)


@attrs.frozen
class Exotic(Unruly):
    name = "exotic"
    extra = spec.Extra(("not_installed",), "pip install it")


@attrs.frozen
class Fragile(spec.Metric):
    name = "fragile"

    def run(self, outcome, truth, context):
        raise KeyError("oops")


@spec.hookimpl
def fatekit_kernels():
    return [Unruly, Exotic]


@spec.hookimpl
def fatekit_metrics():
    return [Fragile]
