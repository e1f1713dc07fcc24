"""RNA velocity from scVelo's stochastic and dynamical models."""

from __future__ import annotations

import contextlib
import io
import warnings
from typing import TYPE_CHECKING, Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ..citations import SCVELO
from ._splicing import splicing_needs, store_velocities

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Scvelo(spec.Preprocessor):
    """Estimate RNA velocities with scVelo's dynamical or stochastic model.

    They replace any velocities that the input has, and are kept for the velocity genes only.
    """

    name = "scvelo"
    citations = (SCVELO,)
    extra = spec.Extra(("scvelo",), 'pip install "fatekit[scvelo]"')

    model: Literal["dynamical", "stochastic"] = option(
        "dynamical", "The dynamical model fits each gene's full kinetics, and takes minutes."
    )
    min_shared_counts: int = option(
        20,
        "The counts that a gene needs in cells with both spliced and unspliced ones.",
        at_least=0,
    )

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return splicing_needs()

    @property
    def provides(self) -> tuple[str, ...]:
        return (f"obsm/{keys.VELOCITY}", f"obsm/{keys.MOMENTS}")

    def run(self, adata: AnnData, context: spec.Context) -> AnnData:
        import numpy as np

        genes, data = self._input_for_scvelo(adata)
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            import scvelo

            if self.model == "dynamical":
                # Both worker processes and the progress bar hang a script without a main guard.
                scvelo.tl.recover_dynamics(data, n_jobs=1, show_progress_bar=False)
            scvelo.tl.velocity(data, mode=self.model)
        moments, velocities = data.layers[keys.MOMENTS], data.layers[keys.VELOCITY]
        fits = data.var[keys.VELOCITY_GENES].to_numpy(bool) & np.isfinite(velocities).all(axis=0)
        return store_velocities(adata, genes[fits], moments[:, fits], velocities[:, fits], context)

    def _input_for_scvelo(self, adata: AnnData) -> tuple[spec.Array, AnnData]:
        """Return the numbers of the genes worth fitting, and a private copy with their moments."""
        from anndata import AnnData

        from ._moments import Moments

        moments = Moments(adata, self.min_shared_counts)
        spliced, unspliced = moments.abundances(moments.genes)
        layers = {"spliced": spliced, "unspliced": unspliced}
        layers["Ms"], layers["Mu"] = moments.of(moments.genes)
        graph = spec.neighbor_graph(adata).copy()
        return moments.genes, AnnData(
            spliced,
            layers=layers,
            obsp={keys.GRAPH: graph},
            uns={"neighbors": {"connectivities_key": keys.GRAPH, "params": {}}},
        )
