"""The kinds of plugin. The registry, the hooks, the CLI and the schema derive from these.

No method may modify its arguments.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, Literal

from .plugin import Plugin

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

    from .alignment import Alignment, Side
    from .arrays import Array, Sparse
    from .benchmark import Outcome, Sample, Truth
    from .chain import Chain
    from .context import Context
    from .schur import Schur
    from .states import States
    from .trajectory import Trajectory
    from .trends import Observations, Trends


class Preprocessor(Plugin):
    """Adds to the data what later steps need."""

    kind = "preprocessor"

    @property
    def provides(self) -> tuple[str, ...]:
        """The slots that it fills, unless the data has what they would hold."""
        return ()

    @abstractmethod
    def run(self, adata: AnnData, context: Context) -> AnnData:
        """Return a `shallow_copy` with additions. Cells may be dropped; genes may not."""


class Kernel(Plugin):
    """Turns cells into a Markov chain."""

    kind = "kernel"

    @abstractmethod
    def run(self, adata: AnnData, context: Context) -> Chain:
        """Return transition probabilities between the cells of `adata`."""


class Estimator(Plugin):
    """Finds the macrostates of a chain, and proposes the initial and terminal ones."""

    kind = "estimator"
    reads_any_layer = False

    @abstractmethod
    def run(self, chain: Chain, context: Context) -> States:
        """Return the states under any names; the framework renames them after clusters."""


class Solver(Plugin):
    """Does the large sparse linear algebra."""

    kind = "solver"
    reads_any_layer = False

    @abstractmethod
    def schur(
        self, matrix: Sparse, count: int, which: Literal["real", "modulus"], context: Context
    ) -> Schur:
        """Return the `count` leading Schur vectors of a stochastic matrix or its transpose.

        They lead by real part or by modulus. One more comes back where `count` would split a
        conjugate pair.
        """

    @abstractmethod
    def solve(self, matrix: Sparse, rhs: Array, context: Context) -> Array:
        """Return X with (I - matrix) X = rhs, for substochastic `matrix` and 2-D `rhs`."""

    @contextmanager
    def session(self) -> Iterator[bool]:
        """Wrap a whole run, and yield whether this process is the one that runs the pipeline.

        A solver that spans several processes keeps the others serving here until the run ends.
        """
        yield True


class Pseudotime(Plugin):
    """Orders cells along the process."""

    kind = "pseudotime"
    needs_root: ClassVar[bool] = True

    @abstractmethod
    def run(self, adata: AnnData, roots: Array, context: Context) -> Array:
        """Return a time for each cell, NaN where there is none.

        `roots` holds the positions of the cells of the root population: one cell, a cluster or
        an initial state. It is empty unless `needs_root`.
        """


class TrendFitter(Plugin):
    """Fits expression against time along one lineage."""

    kind = "trend_fitter"
    reads_any_layer = False

    @abstractmethod
    def run(self, observations: Observations, context: Context) -> Trends:
        """Return a curve and a status for every gene."""


class TrajectoryBuilder(Plugin):
    """Arranges groups of cells in a rooted tree."""

    kind = "trajectory_builder"
    needs_fates: ClassVar[bool] = False

    @property
    def needs_root(self) -> bool:
        """Whether `run` must be told where the tree starts."""
        return True

    @abstractmethod
    def run(
        self,
        adata: AnnData,
        roots: Array,
        states: States | None,
        fates: pd.DataFrame | None,
        context: Context,
    ) -> Trajectory:
        """Return the tree, rooted at the group that holds most of the cells at `roots`."""


class Aligner(Plugin):
    """Matches two trajectories."""

    kind = "aligner"

    @abstractmethod
    def run(
        self, first: Side, second: Side, so_far: Alignment | None, context: Context
    ) -> Alignment:
        """Return an alignment, or refine the one that the previous aligner made."""


class Dataset(Plugin):
    """Supplies inputs with known truth to benchmarks."""

    kind = "dataset"
    source_size: ClassVar[int | None] = None
    """How many inputs its source must have, if that matters."""

    @abstractmethod
    def run(self, source: Sample | None, context: Context) -> Sample:
        """Return the inputs and their truth; a perturbation derives them from `source`."""


class Metric(Plugin):
    """Scores a run against the truth."""

    kind = "metric"
    higher_is_better: ClassVar[bool] = True

    @abstractmethod
    def run(self, outcome: Outcome, truth: Truth, context: Context) -> float | None:
        """Return the score, or None where the outcome or the truth lacks what it scores."""


KINDS: dict[str, type[Plugin]] = {base.kind: base for base in Plugin.__subclasses__()}
