"""RNA velocity from the steady-state model."""

from __future__ import annotations

from collections.abc import Set
from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ...citations import SCVELO
from .._splicing import GIVEN_VELOCITIES, splicing_needs, store_velocities

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Velocity(spec.Preprocessor):
    """Estimate RNA velocities from spliced and unspliced counts, with the steady-state model.

    The result is that of scVelo's deterministic mode, kept for the velocity genes only.
    Velocities that the input has are kept, unless an option is set.
    """

    name = "velocity"
    citations = (
        "La Manno G, et al. (2018) RNA velocity of single cells. Nature 560, 494-498.",
        SCVELO,
    )

    min_shared_counts: int | None = option(
        None,
        "The counts that a gene needs in cells with both spliced and unspliced ones. Default: 20.",
        at_least=0,
    )
    min_r2: float | None = option(
        None,
        "The share of a gene's unspliced variance that the model must explain. Default: 0.01.",
        at_most=1,
    )

    @property
    def _keeps_given(self) -> bool:
        return self.min_shared_counts is None and self.min_r2 is None

    def _is_idle(self, adata: AnnData) -> bool:
        return self._keeps_given and spec.needs.VELOCITY.is_met(spec.needs.slots_of(adata))

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return splicing_needs(unless=GIVEN_VELOCITIES if self._keeps_given else ())

    @property
    def provides(self) -> tuple[str, ...]:
        return (f"obsm/{keys.VELOCITY}", f"obsm/{keys.MOMENTS}")

    def layers_used(self, adata: AnnData, offered: Set[str]) -> Set[str]:
        if self._is_idle(adata) or (self._keeps_given and keys.VELOCITY in offered):
            return {keys.VELOCITY}
        return {"spliced", "unspliced"}

    def footprint(self, adata: AnnData) -> spec.Footprint:
        if self._is_idle(adata):
            return spec.Footprint()
        variable = adata.var[keys.VARIABLE].isin([True]).sum() if keys.VARIABLE in adata.var else 0
        # The model seldom fits fewer than a quarter of the variable genes.
        matrix = 4 * adata.n_obs * (variable or min(adata.n_vars, 2000)) / 4
        return spec.Footprint(kept=2 * matrix, working=matrix)

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        if self._is_idle(adata):
            return spec.shallow_copy(adata)

        from .._moments import Moments
        from ._steady_state import steady_state_velocities

        moments = Moments(adata, self.min_shared_counts)
        min_r2 = 0.01 if self.min_r2 is None else self.min_r2
        fitted = steady_state_velocities(moments.of, moments.genes, min_r2, context.progress)
        return store_velocities(adata, *fitted, context)
