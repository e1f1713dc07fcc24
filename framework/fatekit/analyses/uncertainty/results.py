"""The result of the uncertainty analysis."""

import attrs
import numpy as np
import pandas as pd

from fatekit_spec.errors import require


@attrs.frozen(eq=False, repr=False, kw_only=True)
class FateUncertainty:
    """Intervals for the fates of the cells that were analysed, and support from 0 to 1."""

    lower: pd.DataFrame
    upper: pd.DataFrame
    """Cells x fates. NaN for a cell without a fate."""

    states: pd.DataFrame | None
    """For each state, the share of draws that have it (`found`), and in its role (`support`)."""

    drivers: pd.DataFrame | None
    """For each fate and gene, the share of draws in which the gene is a leading driver."""

    confidence_level: float
    n_draws: int
    drew_velocities: bool

    def __attrs_post_init__(self) -> None:
        require(not (self.lower > self.upper).any(axis=None), "an interval ends before it starts")

    @property
    def width(self) -> pd.DataFrame:
        """Cells x fates: the length of each interval."""
        return self.upper - self.lower

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that are saved, by the names of their files."""
        bounds = {
            f"{fate}_{end}": table[fate]
            for fate in self.lower
            for end, table in (("low", self.lower), ("high", self.upper))
        }
        tables = {
            "fate_intervals": pd.DataFrame(bounds).rename_axis("cell"),
            "state_support": self.states,
            "driver_support": self.drivers,
        }
        return {name: table for name, table in tables.items() if table is not None}

    def __repr__(self) -> str:
        return (
            f"FateUncertainty({self.n_draws:,} draws; {self.confidence_level:.0%} intervals are "
            f"{np.nanmean(self.width):.2f} wide on average)"
        )
