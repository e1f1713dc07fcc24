"""One draw: half of the cells, and for every cell a neighbour among them that stands in for it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import Array, keys


class Draw(NamedTuple):
    cells: Array
    """The positions of the cells that were drawn."""

    stand_ins: Array
    """For every cell, a drawn one: itself or a neighbour. Itself if none of these was drawn."""

    def restrict(self, chain: spec.Chain) -> spec.Chain:
        """Return the chain among the drawn cells."""
        within = chain.matrix[self.cells][:, self.cells]
        return spec.Chain.from_weights(within, chain.cells[self.cells], backward=chain.backward)

    def with_velocities(self, adata: AnnData) -> AnnData:
        """Return the data with each cell's velocity replaced by that of its stand-in."""
        drawn = spec.shallow_copy(adata)
        for entries in (drawn.layers, drawn.obsm):
            if keys.VELOCITY in entries:
                given = entries[keys.VELOCITY]
                by_rows = given.tocsr() if scipy.sparse.issparse(given) else np.asarray(given)
                entries[keys.VELOCITY] = by_rows[self.stand_ins]
        return drawn


class Sampler:
    """Draws half of the cells without replacement.

    An estimate from half differs from that from all about as much as that from all differs from
    the truth. Unlike the bootstrap, this makes no duplicate cells, which no kernel expects.
    """

    def __init__(self, adata: AnnData, chain: spec.Chain, states: spec.States) -> None:
        graph = spec.neighbor_graph(adata) if keys.GRAPH in adata.obsp else chain.matrix
        itself = scipy.sparse.identity(adata.n_obs, format="csr")
        self._neighbors = (graph + graph.T + itself) > 0
        # Each state is halved by itself, so that none loses all of its cells.
        codes = states.labels.cat.codes.to_numpy()
        self._strata = [np.flatnonzero(codes == code) for code in pd.unique(codes)]

    def draw(self, rng: np.random.Generator) -> Draw:
        halves = [rng.permutation(stratum)[::2] for stratum in self._strata]
        cells = np.sort(np.concatenate(halves))
        candidates = self._neighbors[:, cells]
        counts = np.diff(candidates.indptr)
        served = np.flatnonzero(counts)
        picks = candidates.indptr[served] + rng.integers(counts[served])
        stand_ins = np.arange(len(counts))
        stand_ins[served] = cells[candidates.indices[picks]]
        return Draw(cells, stand_ins)
