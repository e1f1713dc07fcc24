"""What every plugin declares about itself."""

from __future__ import annotations

from abc import ABC
from collections.abc import Iterable, Set
from typing import TYPE_CHECKING, ClassVar, Self

import attrs

from . import keys
from .needs import Need

if TYPE_CHECKING:
    from anndata import AnnData

CONTRACT = 1
"""The newest version of the contract that this fatekit can run."""


@attrs.frozen
class Extra:
    """Libraries that a plugin needs beyond fatekit's, and the command that installs them."""

    modules: tuple[str, ...]
    install: str


@attrs.frozen
class Footprint:
    """The least memory that a step adds, in bytes."""

    kept: float = 0
    """What its result holds."""

    working: float = 0
    """What it holds beyond that for a while."""

    @property
    def peak(self) -> float:
        return self.kept + self.working

    @classmethod
    def in_turn(cls, steps: Iterable[Footprint]) -> Self:
        kept = peak = 0.0
        for step in steps:
            kept, peak = kept + step.kept, max(peak, kept + step.peak)
        return cls(kept, peak - kept)


class Method:
    """A frozen attrs class whose fields are its options: a plugin, or an analysis."""

    name: ClassVar[str]
    citations: ClassVar[tuple[str, ...]] = ()
    reads_any_layer: ClassVar[bool] = True
    """False promises that it reads no layers but those in `requires`, and `counts` beside X."""

    @property
    def requires(self) -> tuple[Need, ...]:
        """What must be in the data when this step runs."""
        return ()

    @property
    def files(self) -> tuple[str, ...]:
        """The files that this step reads. They must exist, and the cache watches them."""
        return ()

    def check(self, adata: AnnData) -> None:
        """Raise a `DataError` if the input, before any preprocessing, cannot work."""

    def layers_used(self, adata: AnnData, offered: Set[str]) -> Set[str]:
        """Return the layers that it may read. `adata` is the input without the `offered` ones.

        The CLI leaves in the file those that no step uses.
        """
        slots = {slot for need in self.requires for slot in need.slots}
        if "X" in slots:
            slots.add(f"layers/{keys.COUNTS}")
        return {name for name in offered if self.reads_any_layer or f"layers/{name}" in slots}

    def footprint(self, adata: AnnData) -> Footprint:
        """Estimate from the input, before any preprocessing, so that a run can be refused early."""
        return Footprint()


class Plugin(Method, ABC):
    """The base of every kind. Its docstring's first line describes it in `fatekit plugins`."""

    kind: ClassVar[str]
    contract: ClassVar[int] = 1
    extra: ClassVar[Extra | None] = None

    @property
    def randomized(self) -> bool:
        """Whether the result depends on the seed, and so on the order of the cells."""
        return False
