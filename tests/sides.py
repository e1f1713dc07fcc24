"""Small inputs for alignment whose right answers are known."""

import anndata
import numpy as np
import pandas as pd

import fatekit_spec as spec


def tree_of(parents, cells_each=1):
    """A trajectory over the nodes n0, n1, ..., from each node's parent (-1 for the root)."""
    names = [f"n{node}" for node in range(len(parents))]
    groups = pd.Series(np.repeat(names, cells_each), dtype="category").rename("c{}".format)
    links = {name: names[up] if up >= 0 else None for name, up in zip(names, parents, strict=True)}
    return spec.Trajectory(groups, links)


def side_of(parents, centroids):
    """One cell a node, at its centroid."""
    tree = tree_of(parents)
    obs = pd.DataFrame(index=tree.groups.index)
    return spec.Side(anndata.AnnData(np.array(centroids, float), obs=obs), tree)


def switch(progress, at):
    return 1 / (1 + np.exp(-20 * (progress - at)))


def linear(progress, time=None, *, seed=0, noise=0.05, **more_genes):
    """Cells in which 30 genes switch on in turn as they `progress`, with a clock `time`."""
    genes = {f"g{k}": switch(progress, at) for k, at in enumerate(np.linspace(0, 1, 30))}
    table = pd.DataFrame(genes).rename("c{}".format)
    table += np.random.default_rng(seed).normal(0, noise, table.shape)
    adata = anndata.AnnData(table.assign(**more_genes))
    adata.obs["progress"] = progress
    adata.obs["pseudotime"] = progress if time is None else time
    return spec.Side(adata, spec.Trajectory.single(adata.obs_names))
