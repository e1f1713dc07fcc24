"""What a benchmark compares: the truth about a data set, and the outcome of a run on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import attrs
import numpy as np
import pandas as pd

from .errors import require, sample_of

if TYPE_CHECKING:
    from anndata import AnnData

    from .alignment import Alignment
    from .chain import Chain
    from .states import States
    from .trajectory import Trajectory
    from .trends import Trends


@attrs.frozen(eq=False, repr=False, kw_only=True)
class InputTruth:
    """What is known about one input. Whatever is unknown is None or empty."""

    clusters: pd.Series | None = None
    """Each cell's type. `initial`, `terminal` and `transitions` name these."""

    initial: tuple[str, ...] = ()
    terminal: tuple[str, ...] = ()

    transitions: tuple[tuple[str, str], ...] = ()
    """The (from, to) clusters that cells pass between: a tree, unless the process has a cycle."""

    time: pd.Series | None = None

    branches: pd.Series | None = None
    """The unbranched stretch of the tree that each cell lies on."""

    fates: pd.DataFrame | None = None
    """Cells x terminal clusters: the chance of ending in each."""

    destinations: pd.Series | None = None
    """The terminal cluster that each cell goes on to reach, as lineage tracing would tell."""

    expression: pd.DataFrame | None = None
    """Cells x genes: the expected counts, free of noise and of differences in depth."""

    def __attrs_post_init__(self) -> None:
        indexes = [table.index for table in self.by_cell().values()]
        require(
            all(index.equals(indexes[0]) for index in indexes),
            "every table of the truth must list the same cells",
        )
        if self.fates is not None:
            known = self.fates.dropna().to_numpy()
            require(
                (known >= 0).all() and np.allclose(known.sum(axis=1), 1, atol=1e-4),
                "the true fates of a cell must be probabilities that sum to 1",
            )

    def by_cell(self) -> dict[str, pd.Series | pd.DataFrame]:
        """Return the tables that are known, by the name of their field."""
        fields = attrs.asdict(self, recurse=False)
        return {k: v for k, v in fields.items() if isinstance(v, pd.Series | pd.DataFrame)}

    def of_cells(self, cells: pd.Index) -> Self:
        """Return the truth about these cells only, in their order."""
        tables = {name: table.loc[cells] for name, table in self.by_cell().items()}
        return attrs.evolve(self, **tables)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return (
            f"InputTruth(initial={self.initial}, terminal={self.terminal}, "
            f"by cell: {', '.join(self.by_cell()) or 'nothing'})"
        )


@attrs.frozen(eq=False)
class Truth:
    """What is known about a data set. Metrics see it; methods never do."""

    inputs: tuple[InputTruth, ...]

    pairs: tuple[tuple[str, str], ...] = attrs.field(default=(), kw_only=True)
    """The clusters of the first input and of the second that correspond."""


@attrs.frozen(eq=False)
class Sample:
    """The result of a dataset: raw inputs, and the truth about each."""

    inputs: tuple[AnnData, ...]
    truth: Truth

    def __attrs_post_init__(self) -> None:
        require(self.inputs, "a sample needs at least one input")
        require(len(self.inputs) == len(self.truth.inputs), "each input needs its own truth")
        for adata, truth in zip(self.inputs, self.truth.inputs, strict=True):
            strays = [
                name
                for name, table in truth.by_cell().items()
                if not table.index.equals(adata.obs_names)
            ]
            require(not strays, f"the true {sample_of(strays)} list other cells than the input")


@attrs.frozen(eq=False, kw_only=True)
class InputOutcome:
    """What a run found in one input. Whatever the pipeline does not compute is None or empty."""

    data: AnnData
    """The prepared data. It may have fewer cells than the input; the results cover these."""

    chain: Chain | None = None
    states: States | None = None

    fates: pd.DataFrame | None = None
    """Cells x terminal states."""

    pseudotime: pd.Series | None = None

    trends: dict[str, Trends] = attrs.field(factory=dict)
    """By terminal state."""

    trajectory: Trajectory | None = None


@attrs.frozen(eq=False)
class Outcome:
    """A run, as metrics see it."""

    inputs: tuple[InputOutcome, ...]
    alignment: Alignment | None = attrs.field(default=None, kw_only=True)
    seconds: float | None = attrs.field(default=None, kw_only=True)

    peak_memory: float | None = attrs.field(default=None, kw_only=True)
    """In GiB."""

    baseline: Outcome | None = attrs.field(default=None, kw_only=True)
    """For scores of stability, the run that this one is a small change of."""
