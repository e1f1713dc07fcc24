"""CFLARE from a chain to labelled states."""

import numpy as np
import pandas as pd
from scipy.linalg import qr
from scipy.spatial.distance import cdist

import fatekit_spec as spec
from fatekit_spec import Array

from ._ends import find_ends
from ._state_count import choose_subspace
from .gpcca import GPCCA


def find_recurrent_states(
    chain: spec.Chain, n_states: int | None, percentile: float, context: spec.Context
) -> spec.States:
    """Keep the cells that walks return to, and cluster them into terminal states."""
    ends = find_ends(chain)
    weights = np.full(len(chain.cells), 1 / len(chain.cells))
    space, candidates = choose_subspace(chain, weights, ends, GPCCA(n_states=n_states), context)
    left = context.solver.schur(chain.matrix.T.tocsr(), space.count, "real", context).vectors
    codes = _cluster(space.basis, _localized(left), percentile)
    labels = pd.Series(pd.Categorical.from_codes(codes, pd.RangeIndex(space.count)), chain.cells)

    kept = np.setdiff1d(ends.match(labels)[ends.is_terminal], [-1])
    if n_states or not len(kept):
        kept = np.arange(space.count)
    centers = np.array([space.basis[codes == cluster].mean(axis=0) for cluster in kept])
    closeness = 1 / (cdist(space.basis, centers, "sqeuclidean") + 1e-12)
    memberships = closeness / closeness.sum(axis=1, keepdims=True)
    names = pd.Index([str(state) for state in range(len(kept))])
    return spec.States(
        memberships=pd.DataFrame(memberships, chain.cells, names),
        terminal=names,
        labels=labels.cat.set_categories(kept).cat.rename_categories(list(names)),
        evidence=pd.DataFrame({"weight": weights @ memberships}, names),
        eigenvalues=space.schur.eigenvalues,
        candidates=candidates,
    )


def _localized(left: Array) -> Array:
    """Remix left vectors so that each peaks in one place; else the strongest sink fills all."""
    peaks = qr(left.T, mode="r", pivoting=True)[1][: left.shape[1]]
    return np.asarray(left @ np.linalg.inv(left[peaks]))


def _cluster(right: Array, left: Array, percentile: float) -> Array:
    """Give each cell that is high in a left vector to the peak nearest in the right vectors.

    The other cells get -1.
    """
    # The allowance keeps cells that tie with the percentile together.
    is_kept = (left >= np.percentile(left, percentile, axis=0).clip(1e-6) - 1e-9).any(axis=1)
    peaks = left.argmax(axis=0)
    codes = np.full(len(right), -1)
    codes[is_kept] = cdist(right[is_kept], right[peaks]).argmin(axis=1)
    codes[peaks] = np.arange(len(peaks))
    return codes
