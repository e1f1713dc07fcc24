"""GPCCA from a chain to labelled states."""

import attrs
import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit_spec import Array

from ._ends import Ends, find_ends
from ._roles import with_roles
from ._state_count import choose_subspace
from ._subspace import Optimizer, Subspace
from .gpcca import GPCCA

# Transient cells have no stationary weight, and would leave their states undetermined.
_LEAST_WEIGHT = 1e-6


def find_macrostates(
    chain: spec.Chain, options: GPCCA, context: spec.Context, optimizer: Optimizer | None = None
) -> spec.States:
    """Survey the chain, cut it into states, and give them their roles."""
    ends = find_ends(chain)
    weights = _cell_weights(chain, options.weighting, ends, context)
    space, candidates = choose_subspace(chain, weights, ends, options, context)
    space = attrs.evolve(space, optimizer=optimizer) if optimizer else space
    states = attrs.evolve(
        _without_roles(space, chain.cells, ends, options.n_cells),
        candidates=candidates,
        details=_details(space, ends, options, context),
    )
    return with_roles(states, ends, options, context)


def _without_roles(space: Subspace, cells: pd.Index, ends: Ends, n_cells: int) -> spec.States:
    names = pd.Index([str(state) for state in range(space.count)])
    memberships = pd.DataFrame(space.memberships, cells, names)
    evidence = {
        "stability": space.coarse.diagonal(),
        "stationary": space.stationary,
        "weight": space.weights @ space.memberships,
    }
    return spec.States(
        memberships=memberships,
        terminal=(),
        labels=ends.representatives(memberships, n_cells),
        evidence=pd.DataFrame(evidence, names),
        coarse=pd.DataFrame(space.coarse, names, names),
        eigenvalues=space.schur.eigenvalues,
    )


def _details(
    space: Subspace, ends: Ends, options: GPCCA, context: spec.Context
) -> dict[str, float | str]:
    supported = int((space.memberships.max(axis=0) > 0.5).sum())
    details: dict[str, float | str] = {
        "n_states": space.count,
        "n_supported": supported,
        "n_ends": len(ends.depths),
        "crispness": space.crispness,
        "min_chi": space.min_chi,
        "rise": float(ends.potential.max()),
    }
    if not isinstance(options.n_states, int):
        return details | {"n_states_rule": options.n_states_rule}
    if supported < space.count:
        context.warn(
            f"The data support {supported} of the {space.count} states: no cell belongs mostly to "
            "any of the others. Omit n_states to have it chosen."
        )
    return details | {"n_requested": options.n_states}


def _cell_weights(
    chain: spec.Chain, weighting: str | dict[str, float], ends: Ends, context: spec.Context
) -> Array:
    weights = np.ones(len(chain.cells))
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
