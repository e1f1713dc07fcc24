"""Terminal states by clustering and filtering of left and right eigenvectors."""

from __future__ import annotations

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ..citations import CELLRANK
from .gpcca import MOST_STATES


@attrs.frozen
class CFLARE(spec.Estimator):
    """Terminal states alone: the cells where walks linger, clustered by where their walks go.

    The leading left eigenvectors select the cells, and the leading right ones cluster them.
    """

    name = "cflare"
    citations = (CELLRANK,)

    n_states: int | None = option(
        None,
        "The number of terminal states. Default: one for each late dead end, as in `gpcca`.",
        at_least=1,
        at_most=MOST_STATES,
    )
    percentile: float = option(
        98.0, "Keep the cells above this percentile of a left eigenvector.", at_least=0, at_most=100
    )

    def run(self, chain: spec.Chain, context: spec.Context) -> spec.States:
        from ._recurrent import find_recurrent_states

        return find_recurrent_states(chain, self.n_states, self.percentile, context)
