"""The kernel of RNA velocity, or of any other vector field."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ...citations import CELLRANK

if TYPE_CHECKING:
    from anndata import AnnData

POSITION_REMEDY = (
    "Set kernel.velocity.position_key to what the velocities move: 'X', or a layer such as "
    "'spliced'."
)


@attrs.frozen
class Velocity(spec.Kernel):
    """Move to the neighbours that a cell's velocity points at.

    The step to each neighbour is compared with the velocity, and a softmax turns the similarities
    into probabilities. The stochastic and Monte Carlo models average those over the velocities
    seen around the cell, so that the walk is less decided where they disagree.
    """

    name = "velocity"
    reads_any_layer = False
    citations = (CELLRANK,)

    model: Literal["stochastic", "deterministic", "monte_carlo"] = option(
        "stochastic",
        "Propagate the uncertainty of velocities analytically, not at all, or by sampling.",
    )
    similarity: Literal["correlation", "cosine", "dot_product"] = option(
        "correlation", "How a step to a neighbour is compared with the velocity."
    )
    softmax_scale: float | None = option(
        None, "Higher is more decided. By default, 1 / the median absolute similarity.", above=0
    )
    n_samples: int = option(1000, "Velocities drawn for each cell by Monte Carlo.", at_least=1)
    backward: bool = option(False, "Run against time.")
    backward_mode: Literal["transpose", "negate"] | None = option(
        None,
        "Go back to neighbours whose velocity points at the cell (deterministic model only, and "
        "its default), or against the cell's own velocity.",
    )
    velocity_key: str = option(keys.VELOCITY, "The layer or obsm entry with the vectors.")
    position_key: str = option(
        keys.MOMENTS, "The entry beside it with the positions that they move, or 'X'."
    )

    def __attrs_post_init__(self) -> None:
        if self.backward_mode == "transpose" and self.model != "deterministic":
            raise spec.OptionError(
                f"The model {self.model!r} cannot be transposed. "
                "Set backward_mode to 'negate', or model to 'deterministic'."
            )

    @property
    def randomized(self) -> bool:
        return self.model == "monte_carlo"

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        def entry(key: str, remedy: str) -> spec.Need:
            return spec.Need(f"layers/{key}", f"obsm/{key}", remedy=remedy)

        vectors = entry(self.velocity_key, spec.needs.VELOCITY.remedy)
        positions = entry(self.position_key, POSITION_REMEDY)
        return (
            spec.needs.GRAPH,
            vectors,
            spec.needs.EXPRESSION if self.position_key == "X" else positions,
        )

    def footprint(self, adata: AnnData) -> spec.Footprint:
        if keys.GRAPH not in adata.obsp:
            return spec.Footprint()
        flag = f"{self.velocity_key}_genes"
        genes = adata.var[flag].isin([True]).sum() if flag in adata.var else 0
        tables = 1 if self.model == "deterministic" else 2
        return spec.Footprint(
            kept=12 * adata.obsp[keys.GRAPH].size, working=tables * 4 * adata.n_obs * genes
        )

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        from .._edges import chain_from, with_weights
        from ._field import Field
        from ._input import read_field

        graph = spec.neighbor_graph(adata)
        transposed = self.backward and self.model == "deterministic"
        transposed &= self.backward_mode != "negate"
        positions, velocities = read_field(adata, self.position_key, self.velocity_key)
        field = Field.on(graph, positions, velocities, self.similarity)

        if self.model == "deterministic" or self.softmax_scale is None:
            similarities = field.incoming() if transposed else field.outgoing()
        scale = self.softmax_scale or field.automatic_scale(similarities)
        signed_scale = -scale if self.backward and not transposed else scale

        if self.model == "deterministic":
            weights = field.softmax(similarities, signed_scale)
        elif self.model == "stochastic":
            weights = field.expected_softmax(signed_scale)
        else:
            weights = field.sampled_softmax(signed_scale, self.n_samples, context)
        return chain_from(
            with_weights(graph, weights),
            adata.obs_names,
            context,
            backward=self.backward,
            softmax_scale=scale,
        )
