"""Driver genes: those whose expression correlates with a fate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import fatekit_spec as spec
from fatekit.numerics.correlation import benjamini_hochberg, correlate
from fatekit.numerics.expression import expression_scale
from fatekit_spec import Array, Matrix, option

if TYPE_CHECKING:
    from anndata import AnnData

MEASURES = ("corr", "pval", "qval", "ci_low", "ci_high")

# Fisher's standard error is 1 / sqrt(cells - 3).
_FEWEST_CELLS = 4


@attrs.frozen
class Drivers(spec.Method):
    """Rank genes by their correlation with each fate."""

    name = "drivers"
    reads_any_layer = False

    layer: str | None = option(None, "The layer with the expression. By default, X.")
    clusters: tuple[str, ...] | None = option(
        None, "Use only the cells of these clusters. By default, all cells."
    )
    test: Literal["fisher", "permutation"] = option(
        "fisher", "Fisher's transformation, or permutations with bootstrap intervals."
    )
    n_permutations: int = option(
        1000, "The number of permutations, and of bootstrap samples.", at_least=1
    )
    confidence_level: float = option(0.95, "The coverage of the intervals.", above=0, at_most=1)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        source = spec.needs.EXPRESSION if self.layer is None else spec.Need(f"layers/{self.layer}")
        return (source,) if self.clusters is None else (source, spec.needs.CLUSTERS)

    def run(self, adata: AnnData, fates: pd.DataFrame, context: spec.Context) -> pd.DataFrame:
        """Return a row for each state and gene, by state and then by falling correlation.

        `fates` has a row for each cell of `adata`. Cells without a fate are left out, and a gene
        that is constant in the others gets NaN.
        """
        if fates.shape[1] == 1:
            context.warn(
                f"Driver genes are undefined: {fates.columns[0]!r} is the only fate, so its "
                "probability is 1 in every cell. Name more terminal states to compare fates."
            )
            return _tidy([], adata.var_names, np.empty((len(MEASURES), adata.n_vars, 0)))
        cells = self._usable_cells(adata, fates, context)
        expression = adata.X if self.layer is None else adata.layers[self.layer]
        if self.layer is None and expression_scale(expression) == "counts":
            context.warn(
                "X holds raw counts, so the drivers also reflect sequencing depth. Run the "
                "preprocessor 'normalize' first, or pass result.data."
            )
        signals = fates.to_numpy()[cells]
        corr = correlate(expression, signals, cells)
        if self.test == "fisher":
            pval, low, high = self._fisher_test(corr, len(cells))
        else:
            pval, low, high = self._resampling_test(corr, expression, signals, cells, context)
        qval = np.apply_along_axis(benjamini_hochberg, 0, pval)
        return _tidy(list(fates.columns), adata.var_names, np.stack([corr, pval, qval, low, high]))

    def _usable_cells(self, adata: AnnData, fates: pd.DataFrame, context: spec.Context) -> Array:
        if not fates.index.equals(adata.obs_names):
            raise spec.DataError("The fates need one row for each cell of the data, in its order.")
        usable = fates.notna().to_numpy().all(axis=1)
        if self.clusters is not None:
            if context.cluster_key is None:
                raise spec.DataError("drivers.clusters needs clusters. Set cluster_key.")
            labels = spec.cluster_labels(adata, context.cluster_key)
            for name in self.clusters:
                if name not in labels.cat.categories:
                    raise spec.DataError(spec.unknown("cluster", name, labels.cat.categories))
            usable &= labels.isin(self.clusters).to_numpy()
        if usable.sum() < _FEWEST_CELLS:
            raise spec.DataError(
                f"Driver genes need at least {_FEWEST_CELLS} cells with a fate, and there are "
                f"{usable.sum()}. Choose more clusters or more terminal states."
            )
        return np.flatnonzero(usable)

    def _fisher_test(self, corr: Array, cell_count: int) -> tuple[Array, Array, Array]:
        error = 1 / np.sqrt(cell_count - 3)
        margin = error * ndtri((1 + self.confidence_level) / 2)
        with np.errstate(divide="ignore"):
            centre = np.arctanh(corr)
        return 2 * ndtr(-np.abs(centre) / error), np.tanh(centre - margin), np.tanh(centre + margin)

    def _resampling_test(
        self, corr: Array, expression: Matrix, signals: Array, cells: Array, context: spec.Context
    ) -> tuple[Array, Array, Array]:
        # The observed order counts as one permutation, so that no p-value is 0.
        as_extreme = np.where(np.isnan(corr), np.nan, 1)
        resampled = np.empty((self.n_permutations, *corr.shape), np.float32)
        for draw in range(self.n_permutations):
            shuffled = correlate(expression, context.rng.permutation(signals), cells)
            as_extreme += np.abs(shuffled) >= np.abs(corr) - 1e-12
            sample = np.sort(context.rng.integers(len(cells), size=len(cells)))
            resampled[draw] = correlate(expression, signals[sample], cells[sample])
            context.progress((draw + 1) / self.n_permutations)
        # A sample in which a rare gene is constant shows no correlation.
        np.nan_to_num(resampled, copy=False)
        tail = (1 - self.confidence_level) / 2
        bounds = np.quantile(resampled, [tail, 1 - tail], axis=0, overwrite_input=True)
        low, high = np.where(np.isnan(corr), np.nan, bounds)
        return as_extreme / (self.n_permutations + 1), low, high


def _tidy(states: list[str], genes: pd.Index, measures: Array) -> pd.DataFrame:
    """Unfold measures x genes x states into rows, with the best gene of each state first."""
    gene = np.argsort(-measures[0].T, kind="stable").ravel()
    state = np.repeat(np.arange(len(states)), len(genes))
    labels = {"state": pd.Index(states, dtype=str)[state], "gene": genes[gene]}
    return pd.DataFrame(labels | dict(zip(MEASURES, measures[:, gene, state], strict=True)))
