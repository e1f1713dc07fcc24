"""Fit the chosen genes along every lineage, then test and cluster them."""

from collections.abc import Callable
from typing import Literal

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.correlation import correlate
from fatekit_spec import Array, option

from . import shapes
from .features import Features, column_features, find_genes, gene_features, genes_in, read_columns
from .lineages import Lineage, find_lineages
from .results import GeneTrends
from .significance import significance

Fit = Callable[[spec.Observations], spec.Trends]


@attrs.frozen
class TrendAnalysis(spec.Method):
    """Fit expression against pseudotime along each lineage."""

    name = "trends"
    reads_any_layer = False

    genes: Literal["drivers", "all"] | tuple[str, ...] = option(
        "drivers", "'drivers' for the leading drivers of each lineage, 'all', or a list of names."
    )
    n_drivers: int = option(
        10,
        "The drivers to take from each lineage. With a single lineage, twice as many genes are "
        "taken: those that rise and those that fall most with pseudotime.",
        at_least=1,
    )
    columns: tuple[str, ...] = option(
        (), "Also fit these obs columns or obsm entries. 'X_pca:0' is one column of an entry."
    )
    layer: str | None = option(
        None, "The layer to draw curves from, such as 'magic'. Default: X, which tests always use."
    )
    lineages: tuple[str, ...] | None = option(None, "The lineages to fit. Default: all.")
    n_points: int = option(50, "The number of times on each curve.", at_least=2, at_most=1000)
    min_weight: float = option(
        0.01, "The least weight of a cell in a fit. Tests ignore it.", at_least=0, at_most=1
    )
    test: bool | None = option(
        None,
        "Test for change along lineages and for differences between them. Default: yes, unless "
        "the genes are the drivers, which were chosen for their differences.",
    )
    cluster: bool | None = option(None, "Cluster the trends. Default: only for genes = 'all'.")
    resolution: float = option(0.2, "Higher gives more clusters of trends.", above=0)

    def __attrs_post_init__(self) -> None:
        if isinstance(self.genes, str) and self.genes not in ("drivers", "all"):
            raise spec.OptionError(
                f"genes is 'drivers', 'all' or a list; for one gene, write [{self.genes!r}]."
            )
        if not self.genes and not self.columns:
            raise spec.OptionError("There is nothing to fit: name some genes or columns.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        if self.layer is None:
            return (spec.needs.EXPRESSION,)
        remedy = "Add the preprocessor that makes it, or change trends.layer."
        layer = spec.Need(f"layers/{self.layer}", f"obsm/{self.layer}", remedy=remedy)
        return spec.needs.EXPRESSION, layer

    def check(self, adata: AnnData) -> None:
        if not isinstance(self.genes, str):
            find_genes(self.genes, adata.var_names)
        read_columns(adata, self.columns)

    def run(
        self,
        fit: Fit,
        adata: AnnData,
        states: spec.States | None,
        fates: pd.DataFrame | None,
        pseudotime: pd.Series,
        drivers: pd.DataFrame | None,
        context: spec.Context,
    ) -> GeneTrends:
        """Return the trends. `fates` and `pseudotime` have a row for each cell of `adata`."""
        lineages = find_lineages(states, fates, pseudotime, self.lineages, context)
        chosen = self._choose_genes(adata, lineages, drivers)
        features = [gene_features(adata, self.layer, chosen)] if len(chosen) else []
        features += column_features(read_columns(adata, self.columns))

        trends = {}
        for done, (name, lineage) in enumerate(lineages.items(), 1):
            trends[name] = spec.Trends.stack([self._fit(fit, part, lineage) for part in features])
            context.progress(done / len(lineages))

        wants_tests = self.genes != "drivers" if self.test is None else self.test
        wants_clusters = self.genes == "all" if self.cluster is None else self.cluster
        clusters = {
            name: shapes.cluster(trends[name], self.resolution, context.rng)
            for name in (trends if wants_clusters else ())
        }
        return GeneTrends(
            trends, significance(features, lineages) if wants_tests else None, clusters
        )

    def _choose_genes(
        self, adata: AnnData, lineages: dict[str, Lineage], drivers: pd.DataFrame | None
    ) -> Array:
        """Return positions among the genes that the layer holds."""
        held = genes_in(adata, self.layer)
        names = adata.var_names[held]
        if not isinstance(self.genes, str):
            return find_genes(self.genes, names, f"gene in {self.layer or 'X'} called")
        if self.genes == "all":
            return np.arange(len(held))
        if drivers is not None and len(drivers):
            ranked = drivers[drivers["state"].isin(lineages) & drivers["gene"].isin(names)]
            leading = ranked.groupby("state", observed=True).head(self.n_drivers)
            return find_genes(leading["gene"].astype(str), names)
        time = np.fmax.reduce([lineage.time for lineage in lineages.values()])
        cells = np.flatnonzero(np.isfinite(time))
        slopes = np.nan_to_num(correlate(adata.X, time[cells, None], cells)[held, 0])
        order = np.argsort(-slopes, kind="stable")
        return pd.unique(np.concatenate([order[: self.n_drivers], order[-self.n_drivers :]]))

    def _fit(self, fit: Fit, features: Features, lineage: Lineage) -> spec.Trends:
        grid = np.linspace(np.nanmin(lineage.time), np.nanmax(lineage.time), self.n_points)
        lineage = lineage.among(features.cells)
        if not lineage.has_span:
            return _no_trends(features.names, grid)
        return fit(
            spec.Observations(
                values=features.drawn,
                genes=features.names,
                time=lineage.time,
                weights=lineage.weights,
                grid=grid,
                min_weight=self.min_weight,
                counts=features.counts,
                size_factors=features.size_factors,
            )
        )


def _no_trends(names: pd.Index, grid: Array) -> spec.Trends:
    """For columns that are missing along a whole lineage."""
    missing = np.full((len(names), len(grid)), np.nan)
    return spec.Trends(
        genes=names,
        time=grid,
        mean=missing,
        lower=missing,
        upper=missing,
        status=["invalid"] * len(names),
        supported=np.zeros(len(grid), bool),
    )
