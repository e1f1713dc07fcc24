import attrs
import numpy as np
from anndata import AnnData

import fatekit_spec as spec


@attrs.frozen
class Clock(spec.Kernel):
    """Move towards neighbourhoods whose cells were sampled later."""

    name = "clock"
    time_key: str = spec.option("day", "The obs column with each cell's sampling time.")
    steepness: float = spec.option(4.0, "How strongly the walk follows the clock.", above=0)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return spec.needs.GRAPH, spec.Need(f"obs/{self.time_key}", remedy="Set time_key.")

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        walk = spec.Chain.from_weights(spec.neighbor_graph(adata), adata.obs_names).matrix
        age = walk @ (walk @ adata.obs[self.time_key].to_numpy(float))
        edges = walk.tocoo()
        gain = age[edges.col] - age[edges.row]
        edges.data = edges.data * np.exp(self.steepness * np.tanh(gain / gain.std()))
        return spec.Chain.from_weights(edges, adata.obs_names)


@spec.hookimpl
def fatekit_kernels() -> list[type[spec.Plugin]]:
    return [Clock]
