import attrs
import numpy as np
from anndata import AnnData
from scipy import sparse, special

import fatekit_spec as spec


@attrs.frozen
class Entropy(spec.Kernel):
    """Move towards cells that spend their transcripts on fewer genes."""

    name = "entropy"
    requires = (spec.needs.GRAPH, spec.needs.EXPRESSION)
    steepness: float = spec.option(4.0, "How strongly the walk follows the slope.", above=0)

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        graph, counts = spec.neighbor_graph(adata), sparse.csr_array(adata.X).expm1()
        shares = sparse.diags_array(1 / counts.sum(axis=1)) @ counts
        shares.data = special.entr(shares.data)
        entropy = graph @ shares.sum(axis=1) / np.ravel(graph.sum(axis=1))
        edges = graph.tocoo()
        drop = entropy[edges.row] - entropy[edges.col]
        edges.data = edges.data * special.expit(self.steepness * drop / drop.std())
        return spec.Chain.from_weights(edges, adata.obs_names)


@spec.hookimpl
def fatekit_kernels() -> list[type[spec.Plugin]]:
    return [Entropy]
