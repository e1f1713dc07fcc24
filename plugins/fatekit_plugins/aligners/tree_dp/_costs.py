"""The cost of matching each node of one tree with each of the other, from 0 to 2."""

import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit.numerics.expression import by_rows, dense_columns
from fatekit.numerics.groups import group_totals, per_unit, standardized
from fatekit_spec import Array

from .._genes import variable_genes

GENES_AT_ONCE = 256


def standardized_costs(first: spec.Side, second: spec.Side, *, partial: bool) -> Array:
    """Correlate the nodes' means, with each gene centred and scaled within its data set.

    That removes what a batch or a species adds to a gene, provided that both centres stand for
    the same cells. So where the overlap is `partial`, the centres are those of the nodes that
    are each other's nearest.
    """
    genes = variable_genes(first, second)
    totals = [
        group_totals(side.adata.X, side.trajectory.codes, len(side.trajectory.nodes))
        for side in (first, second)
    ]
    means = [total.means[:, genes] for total in totals]
    uncentred = correlation_distances(*means)
    anchors = _mutual_nearest(uncentred) if partial else [np.arange(n) for n in uncentred.shape]
    if min(map(len, anchors)) < 2:  # Centring on one node would leave nothing of it.
        return uncentred
    return correlation_distances(
        *(
            per_unit(mean - mean[nodes].mean(axis=0), total.deviation[genes])
            for mean, nodes, total in zip(means, anchors, totals, strict=True)
        )
    )


def spearman_costs(first: spec.Side, second: spec.Side) -> Array:
    genes = variable_genes(first, second)
    ranks = (pd.DataFrame(_medians(side, genes)).rank(axis=1) for side in (first, second))
    return correlation_distances(*(rank.to_numpy() for rank in ranks))


def correlation_distances(first: Array, second: Array) -> Array:
    """Return 1 minus the correlation of each two rows; 1 for a constant row."""
    correlations = standardized(first.T).T @ standardized(second.T) / first.shape[1]
    return np.asarray(1 - correlations.clip(-1, 1))


def _mutual_nearest(distances: Array) -> list[Array]:
    partners = distances.argmin(axis=1)
    rows = np.flatnonzero(distances.argmin(axis=0)[partners] == np.arange(len(partners)))
    return [rows, partners[rows]]


def _medians(side: spec.Side, genes: Array) -> Array:
    expression, codes = by_rows(side.adata.X), side.trajectory.codes
    chunks = np.array_split(genes, len(genes) // GENES_AT_ONCE + 1)
    blocks = (pd.DataFrame(dense_columns(expression, chunk)) for chunk in chunks)
    return np.hstack([block.groupby(codes).median().loc[0:] for block in blocks])
