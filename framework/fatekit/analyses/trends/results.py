"""The result of the trend analysis."""

from collections.abc import Callable, Iterable, Iterator

import attrs
import pandas as pd

import fatekit_spec as spec
from fatekit_spec.errors import require

from . import shapes


@attrs.frozen(eq=False, repr=False)
class GeneTrends:
    """Trends along each lineage. `trends["Beta"]` gives those of one."""

    lineages: dict[str, spec.Trends]

    tests: pd.DataFrame | None = None
    """A row for each gene and lineage (test "change") or pair of lineages ("difference")."""

    clusters: dict[str, pd.Series] = attrs.field(factory=dict)
    """For each lineage, the cluster of every gene that has a trend there."""

    def __attrs_post_init__(self) -> None:
        require(self.lineages, "trends need at least one lineage")
        require(
            all(trends.genes.equals(self.genes) for trends in self.lineages.values()),
            "every lineage must have the same genes",
        )

    def __getitem__(self, lineage: str) -> spec.Trends:
        if lineage not in self.lineages:
            raise spec.OptionError(spec.unknown("lineage", lineage, self.lineages))
        return self.lineages[lineage]

    def __iter__(self) -> Iterator[str]:
        return iter(self.lineages)

    @property
    def genes(self) -> pd.Index:
        """The genes and the columns that were fitted."""
        return next(iter(self.lineages.values())).genes

    def cascade(self, lineage: str) -> pd.DataFrame:
        """Return genes x times, each gene scaled from 0 to 1, in order of peak time."""
        return shapes.cascade(self[lineage])

    def cluster_curves(self, lineage: str) -> pd.DataFrame:
        """Return the mean and the standard deviation of each cluster's z-scored trends, by time."""
        z_scores = shapes.z_scores(self[lineage])
        if not self.clusters:
            raise spec.OptionError("The trends were not clustered. Set trends.cluster = true.")
        groups = z_scores.groupby(pd.Index(self.clusters[lineage], name="cluster"))
        summaries = {"mean": groups.mean().stack(), "sd": groups.std(ddof=0).stack()}
        table = pd.concat(summaries, axis=1).reset_index()
        return table.assign(n_genes=table["cluster"].map(groups.size()))

    def summary(self, lineage: str) -> pd.DataFrame:
        """Return each gene's status, and the peak time, range and cluster of its trend."""
        trends = self[lineage]
        values = trends.mean[trends.ok]
        peaks = values.argmax(axis=1)
        measures = {
            "peak_time": trends.time[peaks],
            "peak_supported": pd.array(trends.supported[peaks], "boolean"),
            "lowest": values.min(axis=1),
            "highest": values.max(axis=1),
        }
        table = pd.DataFrame({"gene": trends.genes, "status": trends.status})
        fitted = pd.DataFrame(measures, table.index[trends.ok])
        if self.clusters:
            fitted["cluster"] = self.clusters[lineage].astype("Int64").array
        return table.join(fitted)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return tidy tables, by the names of their files."""
        tables = {
            "trends": _by_lineage(self.lineages, lambda name: self[name].table()),
            "trend_genes": _by_lineage(self.lineages, self.summary),
        }
        if self.tests is not None:
            tables["trend_tests"] = self.tests
        if self.clusters:
            tables["trend_clusters"] = _by_lineage(self.lineages, self.cluster_curves)
        return tables

    def __repr__(self) -> str:
        extras = ", tested" * (self.tests is not None) + ", clustered" * bool(self.clusters)
        return (
            f"GeneTrends({len(self.genes):,} genes along {spec.sample_of(self.lineages)}{extras})"
        )


def _by_lineage(names: Iterable[str], table_of: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
    tables = pd.concat({name: table_of(name) for name in names}, names=["lineage"])
    return tables.reset_index("lineage").reset_index(drop=True)
