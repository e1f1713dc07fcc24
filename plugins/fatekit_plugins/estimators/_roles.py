"""Rules for which macrostates are terminal and which are initial."""

import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit_spec import Array

from ._ends import Ends
from .gpcca import GPCCA


def terminal_states(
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
    if not len(chosen):
        context.warn(f"{missing}, so the one with the highest {measure} is terminal.")
        chosen = np.array([evidence[measure].argmax()])
    return list(evidence.index[chosen])


def initial_states(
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
    if by_flow and options.n_initial is None:
        sources = ranked[ranked.isin(evidence.index[at_ends[~ends.is_terminal & (at_ends >= 0)]])]
        if len(sources):
            return list(sources)
        ranked = ranked[evidence["potential"][ranked] < ends.potential.max() / 2]
    if len(ranked) < count:
        context.warn(
            f"Only {len(ranked)} of the {len(evidence)} states can be initial; the others are "
            "terminal or late. Raise or omit n_states, or name the initial cells."
        )
    return list(ranked[:count])


def explain_roles(ends: Ends, options: GPCCA) -> str:
    """Say in plain words how the roles were chosen."""
    terminal = {
        "ends": f"lie deepest in the {ends.is_terminal.sum()} places where walks end",
        "stability": f"have a stability of at least {options.min_stability}",
    }
    initial = {
        "flow": f"lie farthest upstream in a potential that rises by {ends.potential.max():.1f}",
        "stationary": "have the least stationary probability",
    }
    return (
        f"Terminal states {terminal[options.terminal_rule]}; "
        f"initial states {initial[options.initial_rule]}."
    )


def warn_of_doubts(
    labels: pd.Series, at_ends: Array, ends: Ends, options: GPCCA, context: spec.Context
) -> None:
    """Say where the terminal states may not be the fates."""
    if not ends.has_direction:
        context.warn(
            "The chain has no direction, so every tip of the data counts as terminal and no state "
            "as initial. Name the initial state, or add a directed kernel."
        )
    is_missed = ends.is_terminal & (at_ends < 0)
    doubtful = list(ends.near_misses)
    if options.gives_every_end_a_state:
        doubtful += list(ends.depths[is_missed])
    elif is_missed.any():
        n_ends = ends.is_terminal.sum()
        context.warn(
            f"The chain has {n_ends} ends, but {len(labels.cat.categories)} states resolve only "
            f"{n_ends - is_missed.sum()} of them. Raise n_states to see the others."
        )
    for cells in map(ends.cells_in, doubtful):
        context.warn(
            "A late dead end is just too small to count as terminal: the cells "
            f"{spec.sample_of(labels.index[cells], 3)}. If they are a fate, name their cluster in "
            "estimator.add_terminal."
        )
