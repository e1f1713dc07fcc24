"""The preprocessor my_method.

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
class MyMethod(spec.Preprocessor):
    """Count the genes that each cell expresses."""

    name = "my_method"
    contract = 1
    requires = (spec.needs.EXPRESSION,)
    provides = ("obs/expressed_genes",)

    threshold: float = spec.option(0.0, "A gene is expressed above this value.", at_least=0)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        import numpy as np

        result = spec.shallow_copy(adata)
        expression: spec.Matrix = adata.X
        result.obs["expressed_genes"] = np.ravel((expression > self.threshold).sum(axis=1))
        return result


@spec.hookimpl
def fatekit_preprocessors() -> list[type[spec.Plugin]]:
    return [MyMethod]
