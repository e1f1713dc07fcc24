"""The genes that an aligner compares."""

import numpy as np

import fatekit_spec as spec
from fatekit_spec import Array, keys

MIN_VARIABLE = 50


def variable_genes(first: spec.Side, second: spec.Side) -> Array:
    """Return the positions of the genes that vary on both sides; of all, if those are few."""
    varies = np.ones(first.adata.n_vars, bool)
    for side in (first, second):
        if keys.VARIABLE in side.adata.var:
            varies &= side.adata.var[keys.VARIABLE].to_numpy(bool)
    return np.flatnonzero(varies) if varies.sum() >= MIN_VARIABLE else np.arange(len(varies))
