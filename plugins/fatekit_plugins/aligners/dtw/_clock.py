"""Pseudotime along the lineages of one data set."""

from typing import Self

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import Array, keys


@attrs.frozen(eq=False)
class Clock:
    """The whole tree sets the scale of time, so that lineages agree where they share cells."""

    side: spec.Side
    overall: Array
    """A time for each cell; all NaN if nothing gives a direction."""

    context: spec.Context | None = None
    """For ordering each lineage anew; None if the times are the user's own."""

    @classmethod
    def of(cls, side: spec.Side, context: spec.Context) -> Self:
        obs = side.adata.obs
        if not context.pseudotime.needs_root or len(side.trajectory.nodes) == 1:
            if keys.PSEUDOTIME in obs:
                return cls(side, obs[keys.PSEUDOTIME].to_numpy(float))
            if context.pseudotime.needs_root:
                return cls(side, np.full(len(obs), np.nan))
            return cls(side, context.pseudotime.run(side.adata, np.array([], int), context))
        # The method would warn of cells that it cannot reach, but they get a time here.
        quiet = attrs.evolve(context, warn=lambda _: None, progress=lambda _: None)
        return cls(side, _across_gaps(side, quiet, context), quiet)

    def along(self, nodes: tuple[str, ...]) -> pd.Series:
        """Return the times of the cells in `nodes`, and NaN for the others."""
        adata, tree = self.side.adata, self.side.trajectory
        cells = tree.positions(*nodes)
        times = np.full(adata.n_obs, np.nan)
        times[cells] = self.overall[cells]
        if self.context and len(nodes) > 1 and len(cells) < adata.n_obs:
            roots = np.searchsorted(cells, tree.positions(nodes[0]))
            own = self.context.pseudotime.run(_subset(adata, cells), roots, self.context)
            # Cells that only other lineages connect to the root keep their overall time.
            reached, own = cells[np.isfinite(own)], own[np.isfinite(own)]
            times[reached] = np.sort(times[reached])[np.searchsorted(np.sort(own), own)]
            # Cells of a fork that outrun the lineage's end are on their way to another.
            forks = tree.positions(*(node for node in nodes[:-1] if len(tree.children(node)) > 1))
            times[forks[times[forks] > np.median(times[tree.positions(nodes[-1])])]] = np.nan
        return pd.Series(times, adata.obs_names)


def _subset(adata: AnnData, cells: Array) -> AnnData:
    subset = spec.shallow_copy(adata[cells])
    # With this record, a graph that was cut on purpose would be taken for a stale one.
    subset.uns.pop("neighbors", None)
    return subset


def _across_gaps(side: spec.Side, quiet: spec.Context, context: spec.Context) -> Array:
    """Time each piece of the graph in turn, starting where the tree enters it."""
    adata, tree = side.adata, side.trajectory
    times = np.array(quiet.pseudotime.run(adata, tree.positions(tree.root), quiet), float)
    detached = []
    for node in tree.nodes:
        cells, parent = tree.positions(node), tree.parents[node]
        untimed = cells[np.isnan(times[cells])]
        if parent is not None and len(untimed) > len(cells) / 2:
            detached.append(node)
            before = tree.positions(parent)
            piece = quiet.pseudotime.run(adata, _entry(side, untimed, before, node), quiet)
            times = np.where(np.isnan(times), np.nanmax(times[before]) + piece, times)
    if detached:
        context.warn(
            f"The neighbour graph does not connect the clusters {spec.sample_of(detached)} to "
            "their parents, so their pseudotime carries on where that of the parents ends."
        )
    of_node = pd.Series(times).groupby(tree.codes).transform("median")
    return np.where(np.isnan(times), of_node, times)


def _entry(side: spec.Side, cells: Array, before: Array, node: str) -> Array:
    """Return the one of `cells` that lies nearest to the cells `before` them."""
    if keys.PCA not in side.adata.obsm:
        raise spec.DataError(
            f"The neighbour graph does not connect the cluster {node!r} to its parent, and there "
            f"is no obsm[{keys.PCA!r}] to bridge the gap in. Use more neighbours."
        )
    points = np.asarray(side.adata.obsm[keys.PCA])
    distances = np.linalg.norm(points[cells] - points[before].mean(axis=0), axis=1)
    return cells[[distances.argmin()]]
