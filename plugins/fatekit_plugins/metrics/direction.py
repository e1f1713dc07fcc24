"""Which way a chain moves the cells."""

from __future__ import annotations

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ..citations import CELLRANK_2
from ._base import EachInput, mean_of_known


@attrs.frozen
class _OfDrift(EachInput):
    use_rep: str = option(keys.PCA, "The obsm entry to measure directions in.")

    def can_score(self, found: spec.InputOutcome) -> bool:
        data = found.data
        return found.chain is not None and self.use_rep in data.obsm and keys.GRAPH in data.obsp


@attrs.frozen
class CrossBoundary(_OfDrift):
    """Whether cells at the border of two clusters drift the known way across it, from -1 to 1.

    It is the cosine between a cell's drift and the way across, averaged over the cells on either
    side of the border and then over the transitions. A few known ones are enough.
    """

    name = "cross_boundary"
    citations = (CELLRANK_2,)

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        from ._drift import Drift
        from ._labels import true_clusters

        if not self.can_score(found) or truth.clusters is None:
            return None
        drift = Drift.of(found, self.use_rep)
        clusters = true_clusters(truth).reindex(found.data.obs_names)
        return mean_of_known(
            drift.across((clusters == source).to_numpy(), (clusters == target).to_numpy())
            for source, target in truth.transitions
        )


@attrs.frozen
class Coherence(_OfDrift):
    """Whether neighbouring cells drift the same way, from -1 to 1. Needs no truth.

    It is the mean cosine between a cell's drift and the mean drift of its neighbours. A chain that
    runs smoothly the wrong way scores as well as one that runs the right way.
    """

    name = "coherence"

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        from ._drift import Drift

        return Drift.of(found, self.use_rep).coherence() if self.can_score(found) else None
