"""The samples of an experiment: their conditions, pairs and batches."""

from collections.abc import Callable, Iterator
from typing import Self

import attrs
import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit.numerics.correlation import benjamini_hochberg
from fatekit_spec import Array, DataError, Sparse, sample_of

from .contrast import MEASURES, contrast

MOST_SAMPLES = 2000

_USUAL_REFERENCES = (
    *("control", "ctrl", "wt", "wildtype", "wild type", "wild-type", "wild_type"),
    *("untreated", "vehicle", "dmso", "mock", "healthy"),
)

Warn = Callable[[str], None]


@attrs.frozen(eq=False, kw_only=True)
class Design:
    """A sample that holds cells of several conditions counts once for each."""

    samples: pd.DataFrame
    """Each `sample` and `condition`, with its `pair` and `batch` if the model adjusts for them."""

    rows: Array
    """For each cell, its row of `samples`; -1 if it has no condition or no sample."""

    reference: str

    @classmethod
    def of(
        cls, adata: AnnData, condition_key: str, sample_key: str | None, reference: str | None
    ) -> Self:
        conditions = spec.cluster_labels(adata, condition_key)
        names = spec.cluster_labels(adata, sample_key or condition_key)
        cells = pd.DataFrame({"condition": conditions, "sample": names})
        groups = cells.groupby(["condition", "sample"], observed=True)
        samples = groups.size().index.to_frame(index=False).astype(str)
        present = list(samples["condition"].unique())
        if len(present) < 2:
            raise DataError(
                f"A comparison needs two conditions, but the cells with a sample have "
                f"{sample_of(present) or 'none'} in obs[{condition_key!r}]."
            )
        if len(samples) > min(MOST_SAMPLES, adata.n_obs / 2):
            raise DataError(
                f"obs[{condition_key!r}] and obs[{sample_key or condition_key!r}] divide "
                f"{adata.n_obs:,} cells into {len(samples):,} samples. A sample is an animal, a "
                f"donor or a culture, never a cell; the limit is {MOST_SAMPLES:,}."
            )
        if reference is None:
            usual = (name for name in present if name.lower() in _USUAL_REFERENCES)
            reference = next(usual, present[0])
        elif reference not in present:
            raise DataError(spec.unknown("condition", reference, present))
        rows = groups.ngroup().fillna(-1).to_numpy(int)
        return cls(samples=samples, rows=rows, reference=reference)

    @property
    def conditions(self) -> list[str]:
        """The reference, and then the others."""
        return list(dict.fromkeys([self.reference, *self.samples["condition"]]))

    def cells_of(self, condition: str) -> Array:
        """Return whether each cell is in a sample of this condition."""
        return np.isin(self.rows, np.flatnonzero(self.samples["condition"] == condition))

    def paired_by(self, adata: AnnData, key: str) -> Self:
        pairs = self._by_sample(adata, key)
        if pairs.isna().any():
            raise DataError(
                f"The samples {sample_of(self.samples['sample'][pairs.isna()])} do not have "
                f"exactly one value in obs[{key!r}], so it cannot pair them."
            )
        paired = attrs.evolve(self, samples=self.samples.assign(pair=pairs))
        for condition, samples in paired._contrasts():
            if _is_confounded(samples["pair"], samples["condition"]):
                raise DataError(
                    f"No value of obs[{key!r}] has samples of both {condition!r} and "
                    f"{self.reference!r}, so it pairs none. Remove compare.pair_key."
                )
        return paired

    def paired_by_name(self, warn: Warn) -> Self:
        """Pair the parts of the samples that hold several conditions, as in a pooled screen."""
        names = self.samples["sample"]
        if not names.duplicated().any():
            return self
        warn(
            f"The samples {sample_of(names[names.duplicated()].unique())} hold cells of several "
            "conditions, so conditions are compared within samples. If these are different "
            "samples, give them different names."
        )
        return attrs.evolve(self, samples=self.samples.assign(pair=names))

    def with_batches(self, adata: AnnData, key: str, warn: Warn) -> Self:
        batches = self._by_sample(adata, key)
        if batches.isna().any():
            warn(
                f"The samples {sample_of(self.samples['sample'][batches.isna()])} do not lie in "
                f"exactly one batch of obs[{key!r}], so the comparison is not adjusted for it."
            )
            return self
        return attrs.evolve(self, samples=self.samples.assign(batch=batches))

    def confounded_with(self, adata: AnnData, key: str) -> dict[str, list[str]]:
        """Return the batches of each condition that shares none with the reference."""
        known = self.rows >= 0
        conditions = self.samples["condition"].to_numpy()[self.rows[known]]
        counts = pd.crosstab(spec.cluster_labels(adata, key).to_numpy()[known], conditions) > 0
        counts = counts.reindex(columns=self.conditions, fill_value=False)
        apart = [c for c in self.conditions[1:] if not (counts[c] & counts[self.reference]).any()]
        return {c: list(counts.index[counts[c]]) for c in [self.reference, *apart] if apart}

    def averaging(self, weights: Array) -> tuple[Sparse, Array]:
        """Return the samples x cells matrix that takes weighted means, and each sample's weight."""
        cells = np.flatnonzero((self.rows >= 0) & (weights > 0))
        rows = self.rows[cells]
        totals = np.bincount(rows, weights[cells], len(self.samples))
        shares = weights[cells] / totals[rows], (rows, cells)
        return scipy.sparse.csr_matrix(shares, (len(totals), len(weights))), totals

    def test(self, values: pd.DataFrame, level: float) -> pd.DataFrame:
        """Compare each condition with the reference, for each column of samples x features.

        A sample with NaN is left out. The q-values are those of the whole table.
        """
        tables = []
        for condition, samples in self._contrasts():
            measured = values.loc[samples.index].dropna()
            samples, measured = _replicates(samples.loc[measured.index], measured)
            is_treated = (samples["condition"] == condition).to_numpy(float)
            factors = samples.filter(["pair", "batch"]).assign(constant="")
            blocks = pd.get_dummies(factors, dtype=float).to_numpy(float)
            result = np.full((values.shape[1], len(MEASURES)), np.nan)
            if len(samples):
                result = contrast(measured.to_numpy(), is_treated, blocks, level)
            table = pd.DataFrame(result, values.columns, MEASURES).reset_index()
            tables.append(table.assign(qval=np.nan, condition=condition, reference=self.reference))
        table = pd.concat(tables, ignore_index=True)
        return table.assign(qval=benjamini_hochberg(table["pval"].to_numpy()))

    def _contrasts(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for name in self.conditions[1:]:
            yield name, self.samples[self.samples["condition"].isin([name, self.reference])]

    def _by_sample(self, adata: AnnData, key: str) -> pd.Series:
        """Return each sample's value in an obs column; NaN unless it has exactly one."""
        groups = spec.cluster_labels(adata, key).astype(object).groupby(self.rows)
        return groups.first().where(groups.nunique() == 1).reindex(self.samples.index)


def _is_confounded(blocks: pd.Series, conditions: pd.Series) -> bool:
    return bool(conditions.groupby(blocks).nunique().max() == 1)


def _replicates(samples: pd.DataFrame, values: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the independent units, and their values.

    If no batch has both conditions, these are the batches: their samples share the batch's effect.
    """
    if "pair" in samples and _is_confounded(samples["pair"], samples["condition"]):
        samples = samples.drop(columns="pair")  # every pair has lost a partner
    if "batch" not in samples or not _is_confounded(samples["batch"], samples["condition"]):
        return samples, values
    batches = samples.groupby("batch")
    kept = ["condition"]
    if "pair" in samples and batches["pair"].nunique().max() == 1:
        kept.append("pair")
    return batches[kept].first(), values.groupby(samples["batch"]).mean()
