"""The sections on the cells, the chain and the trajectory."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from fatekit import pl
from fatekit.pl.layout import embedding_key
from fatekit.results import Result
from fatekit.running.inputs import clusters_of
from fatekit_spec import keys

from .blocks import Block, Caution, Finding, Plot, Text, counted, listing


def cells(result: Result) -> Iterator[Block]:
    adata, clusters = result.data, clusters_of(result.data)
    text = f"{counted(adata.n_obs, 'cell')} and {counted(adata.n_vars, 'gene')} were analysed"
    if clusters is not None:
        text += f", in {counted(clusters.nunique(), 'cluster')}"
    dropped = len(result.source.cells) - adata.n_obs
    yield Finding(text + (f"; {dropped:,} more were filtered out." if dropped else "."))
    yield from _disconnection(result)
    key = embedding_key(adata)
    yield Plot(
        "Cells" if clusters is None else f"Clusters from “{result.cluster_key}”",
        f"On the embedding {key}." if key else "On a UMAP, computed for this report only.",
        partial(pl.embedding, result),
    )
    if result.pseudotime is not None:
        yield Plot(
            "Pseudotime",
            "How far along the process each cell is."
            + " Grey cells have none." * bool(result.pseudotime[adata.obs_names].isna().any()),
            partial(pl.embedding, result, "pseudotime"),
        )


def _disconnection(result: Result) -> Iterator[Caution]:
    graph = result.chain.matrix if result.chain else result.data.obsp.get(keys.GRAPH)
    if graph is None:
        return
    count, pieces = connected_components(graph, directed=False)
    if count > 1:
        is_apart = pieces != np.bincount(pieces).argmax()
        clusters, where = clusters_of(result.data), ""
        if clusters is not None and (sizes := clusters[is_apart].value_counts()).any():
            where = f", in {listing(sizes.index[sizes > 0], 5)}"
        yield Caution(
            f"The graph of cells is disconnected: it falls into {count:,} pieces, with "
            f"{counted(is_apart.sum(), 'cell')} outside the largest{where}. Nothing in the graph "
            "says how the pieces are related. Use more neighbours, or analyse them apart."
        )


def dynamics(result: Result) -> Iterator[Block]:
    if result.chain is None:
        return
    direction = "backward" if result.chain.backward else "forward"
    yield Text(
        f"A Markov chain moves each cell {direction} in time to similar cells. States and fates "
        "follow from it, so check first that it runs the way that you expect."
    )
    yield Plot("Flow", "The mean direction of the chain.", partial(pl.flow, result))
    yield Plot(
        "Random walks",
        "Paths that the chain takes, from purple to yellow.",
        partial(pl.random_walks, result),
    )


def trajectory(result: Result) -> Iterator[Block]:
    if (tree := result.trajectory) is None or len(tree.nodes) == 1:
        return
    yield Finding(f"The trajectory leads from {tree.root} to {listing(tree.leaves)}.")
    yield Plot(
        "Trajectory tree",
        "From the root at the left. Larger nodes hold more cells.",
        partial(pl.trajectory, result),
    )
    yield Plot(
        "Trajectory on the embedding",
        "Arrows lead away from the root.",
        partial(pl.trajectory_on_embedding, result),
    )
