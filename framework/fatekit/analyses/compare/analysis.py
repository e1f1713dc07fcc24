"""Compare conditions on states, fates and a pseudotime that were found in all cells together."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec
from fatekit.analyses.trends import GeneTrends
from fatekit.findings import Findings
from fatekit.numerics.correlation import benjamini_hochberg
from fatekit_spec import Array, option
from fatekit_spec.options import REQUIRED

from . import cautions, summaries
from .design import Design, Warn
from .results import ConditionEffects

FitTrends = Callable[[Array], GeneTrends]
"""Fits the pipeline's trends to the cells where its argument is true."""

_USUAL_BATCH_KEY = "batch"


@attrs.frozen
class Compare(spec.Method):
    """Test whether fates, progress and gene trends differ between conditions, sample by sample."""

    name = "compare"
    reads_any_layer = False

    condition_key: str = option(REQUIRED, "The obs column with the conditions.")
    sample_key: str | None = option(
        None,
        "The obs column with the biological replicates, such as animals or donors. "
        "Without it there are effects, but no p-values.",
    )
    reference: str | None = option(
        None,
        "The condition that the others are compared with. Default: one with a name such as "
        "'control' or 'WT', or else the first.",
    )
    pair_key: str | None = option(
        None, "The obs column that matches samples across conditions, such as a litter or donor."
    )
    batch_key: str | None = option(
        None, "The obs column with the batches to adjust for. Default: a preprocessor's batch_key."
    )
    clusters: tuple[str, ...] | None = option(
        None, "Compare the fates of the cells in these clusters only. Default: of all cells."
    )
    min_cells: int = option(10, "A sample with fewer cells is left out of a test.", at_least=1)
    trends: bool = option(True, "Fit and test the pipeline's trends by condition, if it has any.")
    confidence_level: float = option(0.95, "The coverage of the intervals.", above=0, at_most=1)

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        columns = (self.condition_key, self.sample_key, self.pair_key, self.batch_key)
        needs = tuple(spec.Need(f"obs/{key}") for key in columns if key)
        return needs if self.clusters is None else (*needs, spec.needs.CLUSTERS)

    def check(self, adata: AnnData) -> None:
        self._design(adata, (), warn=lambda _: None)
        if cluster_key := adata.uns.get(spec.keys.CLUSTER_KEY):
            self._in_clusters(adata, cluster_key)

    def run(
        self,
        adata: AnnData,
        found: Findings,
        fit_trends: FitTrends | None,
        corrected: Sequence[str],
        context: spec.Context,
    ) -> ConditionEffects:
        """Return the effects. `corrected` names the batch columns that preprocessing removed."""
        assert found.fates is not None
        design = self._design(adata, corrected, context.warn)
        fates = found.fates.to_numpy()
        counted = np.isfinite(fates).all(axis=1) & self._in_clusters(adata, context.cluster_key)
        samples = design.samples.assign(n_cells=design.averaging(counted)[1].astype(int))
        sample_fates = self._means(design, fates, counted, found.fates.columns)
        fate_tests = design.test(sample_fates.rename_axis(columns="state"), self.confidence_level)
        for caution in cautions.gaps(samples, fate_tests, self.min_cells):
            context.warn(caution)

        progress = None
        if found.pseudotime is not None:
            ahead = summaries.progress(found.pseudotime.to_numpy(), fates)
            means = self._means(design, ahead[:, None], np.isfinite(ahead), pd.Index(["progress"]))
            samples = samples.join(means)
            progress = design.test(means, self.confidence_level).drop(columns="index")

        trends, genes = {}, None
        if self.trends and fit_trends:
            trends = self._fit_by_condition(design, found, fit_trends, context.warn)
            genes = self._test_genes(design, adata, found)
        return ConditionEffects(
            fates=fate_tests,
            progress=progress,
            genes=genes,
            trends=trends,
            samples=samples,
            sample_fates=sample_fates,
            conditions=tuple(design.conditions),
            confidence_level=self.confidence_level,
        )

    def _design(self, adata: AnnData, corrected: Sequence[str], warn: Warn) -> Design:
        design = Design.of(adata, self.condition_key, self.sample_key, self.reference)
        if unlabelled := np.count_nonzero(design.rows < 0):
            warn(f"{unlabelled:,} cells lack a condition or a sample, and are not compared.")
        batch_keys = [key for key in (self.batch_key, *corrected) if key]
        for key in dict.fromkeys(batch_keys or adata.obs.columns.intersection([_USUAL_BATCH_KEY])):
            use = {"is_corrected": key in corrected, "is_modelled": key in batch_keys[:1]}
            for caution in cautions.confounding(design, adata, key, **use):
                warn(caution)
        if self.pair_key:
            design = design.paired_by(adata, self.pair_key)
        else:
            design = design.paired_by_name(warn)
        return design.with_batches(adata, batch_keys[0], warn) if batch_keys else design

    def _in_clusters(self, adata: AnnData, cluster_key: str | None) -> Array:
        if self.clusters is None:
            return np.ones(adata.n_obs, bool)
        assert cluster_key is not None
        labels = spec.cluster_labels(adata, cluster_key)
        for name in self.clusters:
            if name not in labels.cat.categories:
                raise spec.DataError(spec.unknown("cluster", name, labels.cat.categories))
        return labels.isin(self.clusters).to_numpy()

    def _means(self, design: Design, values: Array, cells: Array, names: pd.Index) -> pd.DataFrame:
        means = summaries.sample_means(design, values, cells, self.min_cells)
        return pd.DataFrame(means, columns=names)

    def _fit_by_condition(
        self, design: Design, found: Findings, fit: FitTrends, warn: Warn
    ) -> dict[str, GeneTrends]:
        assert found.trends is not None
        assert found.fates is not None
        assert found.pseudotime is not None
        time = found.pseudotime.where(found.fates.notna().all(axis=1))
        spans = [time.between(*curves.time[[0, -1]]) for curves in found.trends.lineages.values()]
        trends = {}
        for name in design.conditions:
            cells = design.cells_of(name)
            if min(span[cells].sum() for span in spans) >= self.min_cells:
                trends[name] = fit(cells)
            else:
                warn(f"{name!r} gets no trends: too few of its cells have a fate and a pseudotime.")
        return trends

    def _test_genes(self, design: Design, adata: AnnData, found: Findings) -> pd.DataFrame | None:
        assert found.trends is not None
        assert found.fates is not None
        assert found.pseudotime is not None
        genes = found.trends.genes.intersection(adata.var_names, sort=False).rename("gene")
        if genes.empty:
            return None
        expression, time = adata[:, genes].X, found.pseudotime.to_numpy()
        tables = {}
        for lineage, curves in found.trends.lineages.items():
            weights = np.where(time <= curves.time[-1], found.fates[lineage], 0)
            stages = summaries.departures_from_trend(
                design, expression, time, weights, self.min_cells
            )
            for stage, departures in stages:
                values = pd.DataFrame(departures, columns=genes)
                tables[lineage, stage] = design.test(values, self.confidence_level)
        table = pd.concat(tables, names=["lineage", "stage"]).reset_index(["lineage", "stage"])
        table["qval"] = benjamini_hochberg(table["pval"].to_numpy())
        return table.reset_index(drop=True)
