"""Macrostates by generalised Perron cluster cluster analysis."""

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from .. import citations

MOST_STATES = 60


@attrs.frozen
class GPCCA(spec.Estimator):
    """Fuzzy macrostates from the leading Schur vectors of the chain.

    By default the chain is first surveyed for its origins and its dead ends. The number of
    states is the smallest that gives each of these a state, and they decide the roles.
    """

    name = "gpcca"
    citations = (citations.GPCCA, citations.CELLRANK)

    n_states: int | tuple[int, ...] | None = option(
        None,
        "The number of macrostates, or the least and the most to choose from. "
        "Default: chosen from the data.",
        at_least=1,
        at_most=MOST_STATES,
    )
    n_states_rule: Literal["ends", "eigengap", "min_chi", "crispness"] = option(
        "ends",
        "How to choose the number: the fewest that give every start and end a state, the widest "
        "gap in the spectrum, the least negative first guess, or the crispest memberships.",
    )
    terminal_rule: Literal["ends", "stability"] = option(
        "ends", "Terminal states lie in the chain's late dead ends, or reach `min_stability`."
    )
    min_stability: float = option(
        0.96, "The least chance of staying put, for the 'stability' rule.", at_least=0, at_most=1
    )
    initial_rule: Literal["flow", "stationary"] = option(
        "flow", "Initial states lie farthest upstream, or have the least stationary probability."
    )
    n_initial: int | None = option(
        None, "The number of initial states. Default: one for each source of the flow.", at_least=0
    )
    n_cells: int = option(30, "The number of cells that represent a state.", at_least=1)
    which: Literal["real", "modulus"] = option(
        "real", "Sort eigenvalues by real part, or by modulus to find cycles too."
    )
    weighting: Literal["uniform", "stationary"] | dict[str, float] = option(
        "uniform",
        "How much each cell counts: equally, by its stationary probability, or by a table from "
        "cell names to positive weights.",
    )

    def __attrs_post_init__(self) -> None:
        bounds = self.n_states
        if isinstance(bounds, tuple) and (len(bounds) != 2 or bounds[0] > bounds[1]):
            raise spec.OptionError(
                f"n_states must be a number or [least, most], not {list(bounds)}."
            )

    @property
    def gives_every_end_a_state(self) -> bool:
        return self.n_states is None and self.n_states_rule == "ends"

    def run(self, chain: spec.Chain, context: spec.Context) -> spec.States:
        from ._macrostates import find_macrostates

        return find_macrostates(chain, self, context)
