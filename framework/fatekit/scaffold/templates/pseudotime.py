"""The pseudotime my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class MyMethod(spec.Pseudotime):
    """The length of the shortest path from the root cells through the neighbour graph."""

    name = "my_method"
    contract = 1
    requires = (spec.needs.GRAPH,)

    power: float = spec.option(1.0, "An edge is as long as its similarity to minus this.", above=0)

    def run(self, adata: AnnData, roots: spec.Array, context: spec.Context) -> spec.Array:
        import numpy as np
        from scipy.sparse.csgraph import dijkstra

        lengths = spec.neighbor_graph(adata).power(-self.power)
        distances = dijkstra(lengths, directed=False, indices=roots, min_only=True)
        return np.where(np.isfinite(distances), distances, np.nan)


@spec.hookimpl
def fatekit_pseudotimes() -> list[type[spec.Plugin]]:
    return [MyMethod]
