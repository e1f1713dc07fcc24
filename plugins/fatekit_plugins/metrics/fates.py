"""Whether fate probabilities are right."""

from __future__ import annotations

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ._base import EachInput, mean_of_known


@attrs.frozen
class FateError(EachInput):
    """The share of a cell's fate probability that is misplaced, averaged over cells; 0 is best.

    This is the total variation distance. A cell that got no fate has the error 1.
    """

    name = "fate_error"
    higher_is_better = False

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        import numpy as np

        from ._labels import fates_by_true_name

        if found.fates is None or truth.fates is None or truth.clusters is None:
            return None
        true = truth.fates.dropna()
        predicted = fates_by_true_name(found, truth).reindex_like(true).fillna(0)
        return float(1 - np.minimum(predicted.to_numpy(), true.to_numpy()).sum(axis=1).mean())


@attrs.frozen
class FateAUC(EachInput):
    """How well fates predict lineage-traced destinations: the mean area under the ROC curve.

    A guess scores 0.5, and so does a fate that was missed.
    """

    name = "fate_auc"

    include_terminal: bool = option(
        False, "Also score the cells of terminal clusters, whose fate is plain."
    )

    def score(
        self, found: spec.InputOutcome, truth: spec.InputTruth, context: spec.Context
    ) -> float | None:
        from ._labels import fates_by_true_name
        from ._statistics import area_under_roc

        if found.fates is None or truth.destinations is None or truth.clusters is None:
            return None
        is_scored = self.include_terminal | ~truth.clusters.isin(truth.terminal)
        destinations = truth.destinations[is_scored].dropna()
        predicted = fates_by_true_name(found, truth).loc[destinations.index]
        outcomes = {fate: (destinations == fate).to_numpy(bool) for fate in truth.terminal}
        return mean_of_known(
            area_under_roc(predicted[fate], reaches)
            for fate, reaches in outcomes.items()
            if reaches.any() and not reaches.all()
        )
