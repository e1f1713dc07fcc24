"""What a run found in one data set."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    import pandas as pd

    from fatekit_spec import Chain, States, Trajectory

    from .analyses.compare import ConditionEffects
    from .analyses.trends import GeneTrends
    from .analyses.uncertainty import FateUncertainty


@attrs.frozen(eq=False, kw_only=True)
class Findings:
    """Each is None unless the pipeline led to it."""

    chain: Chain | None = None
    states: States | None = None

    fates: pd.DataFrame | None = None
    """Cells x terminal states: the probability of ending in each."""

    priming: pd.Series | None = None
    absorption_times: pd.DataFrame | None = None

    drivers: pd.DataFrame | None = None
    """One row for each state and gene, the leading drivers first."""

    pseudotime: pd.Series | None = None
    trends: GeneTrends | None = None
    uncertainty: FateUncertainty | None = None
    comparison: ConditionEffects | None = None
    trajectory: Trajectory | None = None

    aligned: pd.DataFrame | None = None
    """What an alignment says of each cell, such as `aligned_pseudotime`."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the findings as the tables that are saved, by the name of their file."""
        tables = {
            "states": self.states.table() if self.states else None,
            "fates": None if self.fates is None else self.fates.rename_axis("cell"),
            "drivers": self.drivers,
            "trajectory": self.trajectory.table() if self.trajectory else None,
        }
        for finding in (self.trends, self.uncertainty, self.comparison):
            tables |= finding.tables() if finding else {}
        return {name: table for name, table in tables.items() if table is not None}
