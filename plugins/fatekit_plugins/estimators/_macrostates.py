"""GPCCA from a chain to labelled states."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit_spec import Array

from ._coarse import coarse_matrix, long_run
from ._ends import Ends, find_ends
from ._memberships import crispness
from ._roles import explain_roles, initial_states, terminal_states, warn_of_doubts
from ._state_count import choose_subspace
from ._subspace import Subspace
from .gpcca import GPCCA

# Transient cells have no stationary weight, which would leave their states undetermined.
_LEAST_WEIGHT = 1e-6


def find_macrostates(
    chain: spec.Chain,
    options: GPCCA,
    context: spec.Context,
    fit: Callable[[Subspace], Array] = lambda space: space.memberships,
) -> spec.States:
    """Survey the chain, cut it into states with `fit`, and give them their roles."""
    ends = find_ends(chain)
    weights = _cell_weights(chain, options.weighting, ends, context)
    space, candidates = choose_subspace(chain, weights, ends, options, context)
    memberships = pd.DataFrame(fit(space), chain.cells)
    if options.gives_every_end_a_state:
        memberships = _with_every_end(memberships, ends, options.n_cells)
    memberships = memberships.rename(columns=str)

    names, shares = memberships.columns, memberships.to_numpy()
    labels = ends.representatives(memberships, options.n_cells)
    coarse = coarse_matrix(chain.matrix, shares, weights)
    evidence = pd.DataFrame(
        {
            "stability": coarse.diagonal(),
            "stationary": long_run(coarse, weights @ shares),
            "weight": weights @ shares,
            "potential": ends.mean_by_state(ends.potential, labels),
            "depth": ends.depths_of(labels)[ends.is_terminal].max(axis=0),
        },
        names,
    )
    at_ends = ends.match(labels)
    if options.terminal_rule == "ends":
        warn_of_doubts(labels, at_ends, ends, options, context)
    terminal = terminal_states(evidence, at_ends, ends, options, context)
    return spec.States(
        memberships=memberships,
        terminal=terminal,
        initial=initial_states(evidence, terminal, at_ends, ends, options, context),
        labels=labels,
        evidence=evidence,
        coarse=pd.DataFrame(coarse, names, names),
        eigenvalues=space.schur.eigenvalues,
        candidates=candidates,
        details=_details(shares, space, options, context) | {"roles": explain_roles(ends, options)},
    )


def _with_every_end(memberships: pd.DataFrame, ends: Ends, n_cells: int) -> pd.DataFrame:
    """Add a state for each end that walks leave too fast to show in the slow Schur vectors."""
    is_missing = ends.match(ends.representatives(memberships, n_cells)) < 0
    for depth in ends.depths[is_missing]:
        inside = depth[ends.groups] ** 2
        memberships = memberships.mul(1 - inside, axis=0)
        memberships[memberships.shape[1]] = inside
    return memberships


def _details(
    memberships: Array, space: Subspace, options: GPCCA, context: spec.Context
) -> dict[str, float | str]:
    count, supported = memberships.shape[1], int((memberships.max(axis=0) > 0.5).sum())
    details: dict[str, float | str] = {
        "n_states": count,
        "n_schur_vectors": space.count,
        "n_supported": supported,
        "crispness": crispness(memberships, space.weights),
    }
    if not isinstance(options.n_states, int):
        return details | {"n_states_rule": options.n_states_rule}
    if supported < count:
        context.warn(
            f"The data support {supported} of the {count} states: no cell belongs mostly to any "
            "of the others. Omit n_states to have it chosen."
        )
    return details | {"n_requested": options.n_states}


def _cell_weights(
    chain: spec.Chain, weighting: str | dict[str, float], ends: Ends, context: spec.Context
) -> Array:
    weights: Array = np.ones(len(chain.cells))
    if isinstance(weighting, dict):
        weights = pd.Series(weighting, dtype=float).reindex(chain.cells).to_numpy()
        if (is_bad := ~(np.isfinite(weights) & (weights > 0))).any():
            raise spec.DataError(
                f"weighting has no positive weight for cells {spec.sample_of(chain.cells[is_bad])}."
            )
    elif weighting == "stationary":
        left = context.solver.schur(chain.matrix.T.tocsr(), ends.n_closed, "real", context).vectors
        weights = left @ left.sum(axis=0)
        weights = weights.clip(_LEAST_WEIGHT * weights.mean())
    return np.asarray(weights / weights.sum())
