"""Steps as Python writes them: `fk.kernel("velocity", model="deterministic")`."""

from collections.abc import Callable
from typing import Any

import attrs

from fatekit.registry import installed
from fatekit_spec import Plugin
from fatekit_spec.values import plain, values_of

from .plan import Task, single_task
from .slots import PLUGIN_SLOTS


@attrs.frozen(repr=False)
class Step:
    """A plugin with its options and the keys of its slot. Kernels can be scaled and added."""

    kind: str
    table: dict[str, Any]

    def task(self) -> Task:
        return single_task(self.kind, self.table, installed())

    def run(self, *inputs: Any, cluster_key: str | None = None, seed: int = 0) -> Any:
        """Run this step by itself, on prepared data.

        A preprocessor, a kernel, a pseudotime or a trajectory builder takes an AnnData. An
        estimator takes a chain and, to name the states after clusters, the AnnData.
        """
        from fatekit.running.alone import run_alone

        return run_alone([self.task()], inputs, cluster_key, seed)

    def __mul__(self, factor: float) -> "KernelSum":
        return KernelSum((self,)) * factor if self.kind == "kernel" else NotImplemented

    __rmul__ = __mul__

    def __add__(self, other: "Step | KernelSum") -> "KernelSum":
        return KernelSum((self,)) + other if self.kind == "kernel" else NotImplemented

    def __repr__(self) -> str:
        arguments = [f"{k}={v!r}" if k != "use" else repr(v) for k, v in self.table.items()]
        return f"{self.kind}({', '.join(arguments)})"


@attrs.frozen(repr=False)
class KernelSum:
    """A weighted sum of kernels."""

    steps: tuple[Step, ...]

    def run(self, adata: Any, *, cluster_key: str | None = None, seed: int = 0) -> Any:
        """Return the chain on prepared data."""
        from fatekit.running.alone import run_alone

        return run_alone([step.task() for step in self.steps], (adata,), cluster_key, seed)

    def __mul__(self, factor: float) -> "KernelSum":
        weights = (float(factor * step.table.get("weight", 1)) for step in self.steps)
        return KernelSum(
            tuple(
                Step(step.kind, step.table | {"weight": weight})
                for step, weight in zip(self.steps, weights, strict=True)
            )
        )

    __rmul__ = __mul__

    def __add__(self, other: "Step | KernelSum") -> "KernelSum":
        if isinstance(other, Step) and other.kind == "kernel":
            return KernelSum((*self.steps, other))
        return (
            KernelSum(self.steps + other.steps) if isinstance(other, KernelSum) else NotImplemented
        )

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.steps))


def as_tables(slot: str, content: Any) -> Any:
    """Return what Python or a file put in a slot as a plain table, or a list of them."""
    if slot not in PLUGIN_SLOTS:
        return plain(content)
    if not PLUGIN_SLOTS[slot].is_list:
        return _as_table(content)
    items = content if isinstance(content, list | tuple) else [content]
    steps = (step for x in items for step in (x.steps if isinstance(x, KernelSum) else [x]))
    return [_as_table(step) for step in steps]


def _as_table(step: Any) -> Any:
    if isinstance(step, str | type):
        return {"use": step}
    if isinstance(step, Plugin):
        return {"use": type(step)} | values_of(step)
    return plain(step.table if isinstance(step, Step) else step)


def _maker(kind: str) -> Callable[..., Step]:
    def make(use: str | type[Plugin], /, **options: Any) -> Step:
        return Step(kind, plain({"use": use} | options))

    make.__name__ = make.__qualname__ = kind
    make.__doc__ = f"Choose a {kind} by name or class; `fatekit plugins NAME` lists its options."
    return make


preprocessor = _maker("preprocessor")
kernel = _maker("kernel")
estimator = _maker("estimator")
solver = _maker("solver")
pseudotime = _maker("pseudotime")
trend_fitter = _maker("trend_fitter")
trajectory_builder = _maker("trajectory_builder")
aligner = _maker("aligner")
