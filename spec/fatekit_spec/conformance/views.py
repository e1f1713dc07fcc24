"""Results as numbers that equivalent results share.

Cells are sorted by name. Groups and axes may come in any order or rotation, so those are seen
through the similarities that they give pairs of cells.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import Array

Views = dict[str, Array]


def dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)


def _pairwise(table: Any) -> Array:
    values = dense(table).astype(float).reshape(table.shape[0], -1)
    return np.asarray(values @ values.T)


def _column(values: pd.Series) -> Array:
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(float, na_value=np.nan)
    return _pairwise(pd.get_dummies(values))


def _prepared(adata: AnnData) -> Views:
    adata = adata[adata.obs_names.argsort()].copy()
    return (
        {"X": dense(adata.X)}
        | {f"obs[{key!r}]": _column(values) for key, values in adata.obs.items()}
        | {f"var[{key!r}]": _column(values) for key, values in adata.var.items()}
        | {f"obsm[{key!r}]": _pairwise(values) for key, values in adata.obsm.items()}
        | {f"obsp[{key!r}]": dense(values) for key, values in adata.obsp.items()}
        | {f"layers[{key!r}]": dense(values) for key, values in adata.layers.items() if key}
    )


def _chain(chain: spec.Chain) -> Views:
    order = chain.cells.argsort()
    return {"transition probabilities": dense(chain.matrix[order][:, order])}


def _states(states: spec.States) -> Views:
    memberships = states.memberships.sort_index()
    return {
        "memberships": _pairwise(memberships),
        "terminal states": _pairwise(memberships[list(states.terminal)].assign(none=0)),
        "initial states": _pairwise(memberships[list(states.initial)].assign(none=0)),
    }


def _trajectory(tree: spec.Trajectory) -> Views:
    groups = tree.groups.sort_index()
    depths = groups.map({node: len(tree.path_to(node)) for node in tree.nodes})
    return {"groups": _column(groups), "depths in the tree": depths.to_numpy(float)}


def _alignment(alignment: spec.Alignment) -> Views:
    costs = zip(alignment.pairs, alignment.costs, strict=True)
    return {f"the pair {pair}": np.array(cost) for pair, cost in costs} | {
        f"times along {lineage}": warping.aligned_times(1).sort_index().to_numpy()
        for lineage, warping in alignment.warpings.items()
    }


def _solutions(results: tuple[spec.Schur, Array], order: Array) -> Views:
    schur, solution = results
    return {
        "eigenvalues": schur.eigenvalues,
        "Schur vectors": _pairwise(schur.vectors[order]),
        "solutions": solution[order],
    }


VIEWS: dict[str, Callable[..., Views]] = {
    "preprocessor": _prepared,
    "kernel": _chain,
    "estimator": _states,
    "solver": _solutions,
    "pseudotime": lambda times: {"times": times.sort_index().to_numpy()},
    "trend_fitter": lambda trends: {"curves": trends.mean, "bands": trends.upper - trends.lower},
    "trajectory_builder": _trajectory,
    "aligner": _alignment,
    "dataset": lambda sample: {
        f"input {number}": dense(adata[adata.obs_names.argsort()].X)
        for number, adata in enumerate(sample.inputs, 1)
    },
    "metric": lambda score: {"the score": np.array(np.nan if score is None else score, float)},
}
