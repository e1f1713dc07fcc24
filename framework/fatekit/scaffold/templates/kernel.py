"""The kernel my_method.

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
class MyMethod(spec.Kernel):
    """Walk on the neighbour graph, with a preference for the most similar cells."""

    name = "my_method"
    contract = 1
    requires = (spec.needs.GRAPH,)

    power: float = spec.option(2.0, "Higher prefers similar cells more strongly.", above=0)

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        weights = spec.neighbor_graph(adata).power(self.power)
        return spec.Chain.from_weights(weights, adata.obs_names)


@spec.hookimpl
def fatekit_kernels() -> list[type[spec.Plugin]]:
    return [MyMethod]
