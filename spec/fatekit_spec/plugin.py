"""What every plugin declares about itself."""

from __future__ import annotations

from abc import ABC
from typing import TYPE_CHECKING, ClassVar

import attrs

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


class Method:
    """A frozen attrs class whose fields are its options: a plugin, or an analysis."""

    name: ClassVar[str]
    citations: ClassVar[tuple[str, ...]] = ()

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


class Plugin(Method, ABC):
    """The base of every kind. Its docstring's first line describes it in `fatekit plugins`."""

    kind: ClassVar[str]
    contract: ClassVar[int] = 1
    extra: ClassVar[Extra | None] = None

    @property
    def randomized(self) -> bool:
        """Whether the result depends on the seed, and so on the order of the cells."""
        return False
