"""A pseudotime that the data already has."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Column(spec.Pseudotime):
    """Take the times from a column of obs."""

    name = "column"
    reads_any_layer = False
    needs_root = False

    time_key: str = option(keys.PSEUDOTIME, "The obs column with a time for each cell.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return (spec.Need(f"obs/{self.time_key}", remedy="Set time_key."),)

    def run(self, adata: AnnData, roots: spec.Array, context: spec.Context) -> spec.Array:
        from ..times import read_times

        return read_times(adata, self.time_key)
