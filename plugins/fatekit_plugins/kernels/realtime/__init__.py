"""The kernel of a time course."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import keys, option

from ...citations import CELLRANK_2
from .._given import files_of, needs_of, read_weights

if TYPE_CHECKING:
    from anndata import AnnData

MOST_PAIRS = 4 * 10**10
"""Of cells in two consecutive time points; this many take about ten minutes on two cores."""


@attrs.frozen
class RealTime(spec.Kernel):
    """Move to the next time point of an experiment, by optimal transport.

    A cell also moves among the similar cells of its own time point. It does only that in the last
    one, or if the next holds nothing like it: those are the places where terminal states lie.
    """

    name = "realtime"
    reads_any_layer = False
    citations = (
        CELLRANK_2,
        "Schiebinger G, et al. (2019) Optimal-transport analysis of single-cell gene expression "
        "identifies developmental trajectories in reprogramming. Cell 176, 928-943.",
    )

    time_key: str = option("day", "The obs column with the time at which each cell was sampled.")
    use_rep: str = option(keys.PCA, "The obsm entry to measure distances in.")
    epsilon: float = option(
        0.05, "The blur of the transport, as a share of the mean squared distance.", at_least=1e-3
    )
    source_penalty: float = option(
        0.2,
        "How firmly a cell keeps its expected descendants. Higher lets no lineage end early.",
        above=0,
    )
    target_penalty: float = option(
        50.0, "How firmly every later cell gets the same amount of ancestry.", above=0
    )
    growth_key: str | None = option(
        None, "The obs column with each cell's expected descendants after one unit of time."
    )
    couplings: str | None = option(
        None, "Couplings to use instead: a cells x cells entry of obsp, or a .npz or .mtx file."
    )
    n_targets: int = option(
        50, "The most cells of the next time point a cell moves to.", at_least=1
    )
    n_neighbors: int = option(30, "The largest neighbourhood within a time point.", at_least=2)
    within_weight: float = option(
        0.2, "The least chance of a move within the time point.", at_least=0, at_most=0.99
    )
    backward: bool = option(False, "Run against time.")

    def __attrs_post_init__(self) -> None:
        if self.couplings and self.growth_key:
            raise spec.OptionError("growth_key has no effect on given couplings. Drop one of them.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        remedy = "Set kernel.realtime.time_key to the column with the time points."
        growth = (spec.Need(f"obs/{self.growth_key}"),) if self.growth_key else ()
        times = spec.Need(f"obs/{self.time_key}", remedy=remedy)
        return (
            times,
            spec.Need(f"obsm/{self.use_rep}", remedy=spec.needs.GRAPH.remedy),
            *growth,
            *needs_of(self.couplings),
        )

    @property
    def files(self) -> tuple[str, ...]:
        return files_of(self.couplings)

    def check(self, adata: AnnData) -> None:
        from ._course import read_course, read_growth

        if self.time_key not in adata.obs:
            return
        read_growth(adata, self.growth_key)
        sizes = [len(cells) for cells in read_course(adata, self.time_key).values()]
        for first, second in pairwise(sizes):
            if first * second > MOST_PAIRS and not self.couplings:
                raise spec.DataError(
                    f"Transport between time points of {first:,} and {second:,} cells would take "
                    "too long. Subsample to 200,000 cells a time point, or give couplings."
                )

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        from ...representation import read_points
        from .._edges import chain_from
        from ._course import mix, read_course, within_time_points, without_bottlenecks

        self.check(adata)
        course = read_course(adata, self.time_key)
        points = read_points(adata, self.use_rep)
        if self.couplings:
            onward = self._given(self.couplings, adata, course)
        else:
            course = without_bottlenecks(course, context)
            onward = self._transported(points, adata, course, context)
        within = within_time_points(points, course, self.n_neighbors)
        weights = mix(onward, within, self.within_weight)
        return chain_from(weights, adata.obs_names, context, backward=self.backward)

    def _given(self, source: str, adata: AnnData, course: dict[float, spec.Array]) -> spec.Sparse:
        from ._course import assemble, rows_summing_to

        weights = read_weights(source, adata)
        blocks = []
        for (time, earlier), (_, later) in pairwise(course.items()):
            block = weights[earlier][:, later]
            if not block.nnz:
                raise spec.DataError(
                    f"{source} does not couple the cells at time {time:g} (rows) to those of the "
                    "next time point (columns)."
                )
            blocks.append((earlier, later, block))
        forward = assemble(blocks, adata.n_obs)
        return rows_summing_to(1, forward.T.tocsr() if self.backward else forward)

    def _transported(
        self,
        points: spec.Array,
        adata: AnnData,
        course: dict[float, spec.Array],
        context: spec.Context,
    ) -> spec.Sparse:
        import numpy as np

        from ._course import assemble, read_growth
        from ._transport import Cloud, spatial_order, transport

        log_growth = np.log(read_growth(adata, self.growth_key))
        course = {time: cells[spatial_order(points[cells])] for time, cells in course.items()}
        blocks = []
        for (start, earlier), (stop, later) in pairwise(course.items()):
            source = Cloud(
                points[earlier], log_growth[earlier] * (stop - start), self.source_penalty
            )
            target = Cloud(points[later], np.zeros(len(later)), self.target_penalty)
            if self.backward:
                source, target, earlier, later = target, source, later, earlier
            block, converged = transport(source, target, self.epsilon, self.n_targets)
            if not converged:
                context.warn(
                    f"Transport between times {start:g} and {stop:g} did not converge. "
                    "A larger epsilon or smaller penalties help."
                )
            blocks.append((earlier, later, block))
            context.progress(len(blocks) / (len(course) - 1))
        return assemble(blocks, adata.n_obs)
