"""Rules for which macrostates are terminal and which are initial."""

import attrs
import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit_spec import Array

from ._ends import Ends
from .gpcca import GPCCA


def with_roles(
    states: spec.States, ends: Ends, options: GPCCA, context: spec.Context
) -> spec.States:
    """Return the states with their roles, and with where each lies added to the evidence."""
    evidence = states.evidence.assign(
        potential=ends.mean_by_state(ends.potential, states.labels),
        depth=ends.depths_of(states.labels)[ends.is_terminal].max(axis=0),
    )
    at_ends = ends.match(states.labels)
    terminal = _terminal_states(evidence, at_ends, ends, options, context)
    initial = _initial_states(evidence, terminal, at_ends, ends, options, context)
    return attrs.evolve(states, terminal=terminal, initial=initial, evidence=evidence)


def _terminal_states(
    evidence: pd.DataFrame, at_ends: Array, ends: Ends, options: GPCCA, context: spec.Context
) -> list[str]:
    """`at_ends` holds for each end the position of its state, or -1."""
    if options.terminal_rule == "stability":
        measure = "stability"
        chosen = np.flatnonzero(evidence[measure] >= options.min_stability)
        missing = f"No state reaches a stability of {options.min_stability}"
    else:
        measure = "potential"
        chosen = np.setdiff1d(at_ends[ends.is_terminal], [-1])
        missing = "No state lies where the flow ends"
        _warn_of_doubts(len(chosen), len(evidence), ends, context)
    if not len(chosen):
        context.warn(f"{missing}, so the one with the highest {measure} is terminal.")
        chosen = np.array([evidence[measure].argmax()])
    return list(evidence.index[chosen])


def _initial_states(
    evidence: pd.DataFrame,
    terminal: list[str],
    at_ends: Array,
    ends: Ends,
    options: GPCCA,
    context: spec.Context,
) -> list[str]:
    """Return the initial states, the most likely first."""
    by_flow = options.initial_rule == "flow"
    if by_flow and not ends.has_direction:
        return []
    # Rounding makes states that all drain completely tie, and the potential then ranks them.
    keys = ["potential"] if by_flow else ["stationary", "potential"]
    ranked = evidence.drop(index=terminal).round(12).sort_values(keys).index
    count = 1 if options.n_initial is None else options.n_initial
    if len(ranked) < count:
        context.warn(
            f"{len(terminal)} of the {len(evidence)} states are terminal, which leaves "
            f"{len(ranked)} to be initial. Raise n_states, or name the initial cells."
        )
    sources = evidence.index[at_ends[~ends.is_terminal & (at_ends >= 0)]]
    if by_flow and options.n_initial is None and ranked.isin(sources).any():
        return list(ranked[ranked.isin(sources)])
    return list(ranked[:count])


def _warn_of_doubts(n_terminal: int, n_states: int, ends: Ends, context: spec.Context) -> None:
    if not ends.has_direction:
        context.warn(
            "The chain has no direction, so every tip of the data counts as terminal and no state "
            "as initial. Name the initial state, or add a directed kernel."
        )
    if n_terminal < (n_ends := ends.is_terminal.sum()):
        context.warn(
            f"The chain has {n_ends} ends, but {n_states} states resolve only {n_terminal} of "
            "them. Raise n_states to see the others."
        )
