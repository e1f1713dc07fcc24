"""The tree that fate mapping implies."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ...citations import CELLRANK

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData


@attrs.frozen
class FateTree(spec.TrajectoryBuilder):
    """The tree implied by macrostates and fate probabilities; it needs no clusters.

    Fates that the same cells keep open split last. A cell moves down the tree for as long as it
    is committed to one side of each fork. The macrostates then divide and name the branches.
    """

    name = "fate_tree"
    reads_any_layer = False
    needs_fates = True
    citations = (CELLRANK,)

    commitment: float = option(
        0.8,
        "The share of a fork's probability that commits a cell to one side, after the fates "
        "are made equally likely at the root.",
        above=0.5,
        at_most=1,
    )
    min_share: float = option(
        0.02, "A branch between two forks needs this share of the cells.", at_least=0, at_most=1
    )

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return (spec.needs.GRAPH,)

    def run(
        self,
        adata: AnnData,
        roots: spec.Array,
        states: spec.States | None,
        fates: pd.DataFrame | None,
        context: spec.Context,
    ) -> spec.Trajectory:
        from ._branches import branches_of, divide_by_states

        if states is None or fates is None:
            raise spec.DataError("fate_tree needs fates. Add a kernel and an estimator.")
        branches = branches_of(fates, roots, self.commitment, self.min_share)
        return divide_by_states(branches, states, spec.neighbor_graph(adata), roots)
