"""The result of a comparison between conditions."""

import attrs
import pandas as pd

from fatekit.analyses.trends import GeneTrends


@attrs.frozen(eq=False, repr=False, kw_only=True)
class ConditionEffects:
    """How each condition differs from the reference.

    Every table of tests has the columns `effect`, `ci_low`, `ci_high`, `pval`, `qval`, `condition`
    and `reference`. An effect is the condition's mean over samples minus the reference's.
    """

    fates: pd.DataFrame
    """A test for each `state`: the shift in the probability of that fate."""

    progress: pd.DataFrame | None
    """The shift in how far along their lineages cells are, on a scale from 0 to 1."""

    genes: pd.DataFrame | None
    """A test for each `lineage`, `stage` and `gene`: the shift in expression at one time."""

    trends: dict[str, GeneTrends]
    """The curves fitted to the cells of each condition."""

    samples: pd.DataFrame
    """Each sample's `condition`, `pair` or `batch` if any, `n_cells` compared, and `progress`."""

    sample_fates: pd.DataFrame
    """Samples x states: the mean fates that were tested, in the order of `samples`."""

    conditions: tuple[str, ...]
    """The reference, and then the others."""

    confidence_level: float

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that are saved, by the names of their files."""
        tables = {
            "comparison": self.fates,
            "comparison_samples": self.samples.join(self.sample_fates.add_prefix("fate_")),
            "comparison_progress": self.progress,
            "comparison_genes": self.genes,
        }
        if self.trends:
            curves = {name: trends.tables()["trends"] for name, trends in self.trends.items()}
            stacked = pd.concat(curves, names=["condition"]).reset_index("condition")
            tables["comparison_trends"] = stacked.reset_index(drop=True)
        return {name: table for name, table in tables.items() if table is not None}

    def __repr__(self) -> str:
        table = self.fates.drop(columns="reference").to_string(index=False, float_format="%.3g")
        return f"ConditionEffects against {self.conditions[0]!r}\n{table}"
