"""What a step needs from the data, so that a pipeline is checked before it computes.

A slot is written `"obs/clusters"`, `"layers/unspliced"`, `"obsp/connectivities"` or `"X"`.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import attrs

from . import keys
from .errors import unknown

if TYPE_CHECKING:
    from anndata import AnnData

GROUPS = ("obs", "var", "obsm", "varm", "obsp", "varp", "layers", "uns")


@attrs.frozen(init=False)
class Need:
    """Met when the data holds any one of `slots`."""

    slots: tuple[str, ...]
    remedy: str

    def __init__(self, *slots: str, remedy: str = "") -> None:
        self.__attrs_init__(slots, remedy)

    def is_met(self, present: Collection[str]) -> bool:
        return any(slot in present for slot in self.slots)

    def explain(self, present: Collection[str]) -> str:
        """Name what is missing, the nearest thing that is there, and the remedy."""
        group, _, key = self.slots[0].partition("/")
        if len(self.slots) > 1 or not key:
            return f"The data has no {' or '.join(self.slots)}. {self.remedy}".strip()
        siblings = [s.removeprefix(f"{group}/") for s in present if s.startswith(f"{group}/")]
        return f"{unknown(f'{group} entry', key, sorted(siblings))} {self.remedy}".strip()


def slots_of(adata: AnnData) -> set[str]:
    """Return every slot that `adata` fills."""
    filled = {f"{group}/{key}" for group in GROUPS for key in getattr(adata, group) if key}
    return filled if adata.X is None else filled | {"X"}


EXPRESSION = Need("X", remedy="Put counts or log-normalised expression in X.")
GRAPH = Need(f"obsp/{keys.GRAPH}", remedy="Add the preprocessor 'neighbors'.")
CLUSTERS = Need(
    f"uns/{keys.CLUSTER_KEY}", remedy="Set cluster_key, or add the preprocessor 'leiden'."
)
VELOCITY = Need(
    f"layers/{keys.VELOCITY}",
    f"obsm/{keys.VELOCITY}",
    remedy="Add the preprocessor 'velocity', or use a preset that needs no velocities: "
    "fates-pseudotime, fates-cytotrace or fates-realtime.",
)
