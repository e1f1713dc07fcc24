"""Batch integration by the harmonypy package."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Harmonypy(spec.Preprocessor):
    """Remove the differences between batches from the principal components, with harmonypy.

    Put it before `neighbors`, which then builds a new graph on the corrected `X_pca`.
    """

    name = "harmonypy"
    reads_any_layer = False
    extra = spec.Extra(("harmonypy",), 'pip install "fatekit[harmonypy]"')
    citations = (
        "Korsunsky I, et al. (2019) Fast, sensitive and accurate integration of single-cell data "
        "with Harmony. Nat Methods 16, 1289-1296.",
    )

    batch_key: str = option("batch", "The obs column of the batches.")

    @property
    def randomized(self) -> bool:
        return True

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return (spec.needs.EXPRESSION, spec.Need(f"obs/{self.batch_key}"))

    @property
    def provides(self) -> tuple[str, ...]:
        return (f"obsm/{keys.PCA}",)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        import numpy as np
        from harmonypy import run_harmony

        from fatekit.numerics.compiled import thread_count

        from .neighbors._steps import batch_numbers, coordinates

        harmony = run_harmony(
            coordinates(adata, None, None),
            {"batch": batch_numbers(adata, self.batch_key).astype(str)},
            "batch",
            verbose=False,
            random_state=int(context.rng.integers(2**31)),
            ncores=thread_count(),
        )
        result = spec.shallow_copy(adata)
        result.obsm[keys.PCA] = np.asarray(harmony.Z_corr, np.float32)
        for key in (keys.GRAPH, keys.DISTANCES):
            result.obsp.pop(key, None)
        return result
