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
from fatekit_spec import Array, option, sample_of
from fatekit_spec.options import REQUIRED

from . import summaries
from .design import Design, Warn
from .results import ConditionEffects

FitTrends = Callable[[Array], GeneTrends]
"""Fits the pipeline's trends to the cells where its argument is true."""

_USUAL_BATCH_KEY = "batch"


@attrs.frozen
class Compare(spec.Method):
    """Test whether fates, progress and gene trends differ between conditions, sample by sample."""

    name = "compare"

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
        self._explain_gaps(samples, fate_tests, context.warn)

        progress = None
        if found.pseudotime is not None:
            ahead = summaries.progress(found.pseudotime.to_numpy(), fates)
            means = self._means(design, ahead[:, None], np.isfinite(ahead), pd.Index(["progress"]))
            samples = samples.join(means)
            progress = design.test(means, self.confidence_level).drop(columns="index")

        trends, genes = {}, None
        if self.trends and fit_trends:
            conditions = np.append(design.samples["condition"].to_numpy(), None)[design.rows]
            trends = {name: fit_trends(conditions == name) for name in design.conditions}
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
            if caution := self._confounding(design, adata, key, batch_keys, corrected):
                warn(caution)
        if self.pair_key:
            design = design.paired_by(adata, self.pair_key)
        else:
            design = design.paired_by_name(warn)
        return design.with_batches(adata, batch_keys[0], warn) if batch_keys else design

    def _confounding(
        self,
        design: Design,
        adata: AnnData,
        key: str,
        declared: Sequence[str],
        corrected: Sequence[str],
    ) -> str | None:
        batches = design.confounded_with(adata, key)
        n_samples = design.samples["condition"].isin(batches).sum()
        # Where every sample is its own batch, the test between samples already allows for batches.
        are_shared = sum(map(len, batches.values())) < n_samples
        if not batches or not (are_shared or key in corrected):
            return None
        lists = "; ".join(f"{name!r} has {sample_of(own)}" for name, own in batches.items())
        sentences = [f"The batches in obs[{key!r}] are confounded with the condition: {lists}."]
        if key in corrected:
            sentences.append(
                "Correcting for them also removes real differences between conditions."
            )
        if are_shared:
            sentences.append("An effect may be one of the batch.")
        if are_shared and key in declared[:1]:
            sentences.append("So batches, and not samples, count as the replicates.")
        return " ".join(sentences)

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

    def _explain_gaps(self, samples: pd.DataFrame, tests: pd.DataFrame, warn: Warn) -> None:
        if (is_small := samples["n_cells"] < self.min_cells).any():
            warn(
                f"The samples {sample_of(samples['sample'][is_small].unique())} have fewer than "
                f"{self.min_cells} cells to compare, and are left out. See compare.min_cells."
            )
        if tests["state"].nunique() == 1:
            warn("There is only one fate, so it cannot shift between conditions.")
            return
        sizes = samples["condition"][~is_small].value_counts()
        for (name, reference), own in tests.groupby(["condition", "reference"], sort=False):
            if own["pval"].notna().any():
                continue
            fewest, scarcest = min((sizes.get(side, 0), side) for side in (name, reference))
            cause = {
                0: f"{scarcest!r} has no sample with enough cells.",
                1: f"{scarcest!r} has one sample, so nothing shows how much samples differ by "
                "chance. Its cells are not replicates.",
            }.get(fewest, "the pairs or batches leave no replicates to show how samples differ.")
            remedy = "" if self.sample_key else " If there are replicates, set compare.sample_key."
            warn(f"There are no p-values for {name!r} against {reference!r}: {cause}{remedy}")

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
