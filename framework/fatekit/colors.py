"""Colours for clusters and states. The user's own are kept."""

from collections.abc import Iterable
from itertools import chain, cycle

from anndata import AnnData

from fatekit_spec import cluster_labels

# Tableau 20, the saturated half first.
PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#e377c2", "#17becf", "#bcbd22", "#7f7f7f"),
    *("#aec7e8", "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5"),
    *("#c49c94", "#f7b6d2", "#9edae5", "#dbdb8d", "#c7c7c7"),
)


def cluster_colors(adata: AnnData, key: str) -> dict[str, str]:
    """Return a colour for each cluster, from `uns[f"{key}_colors"]` if that fits the column."""
    names = cluster_labels(adata, key).cat.categories
    column, given = adata.obs[key].astype("category"), adata.uns.get(f"{key}_colors", ())
    if len(given) < len(column.cat.categories):
        return dict(zip(names, cycle(PALETTE), strict=False))
    in_use = sorted(set(column.cat.codes.unique()) - {-1})
    return {name: str(given[code]) for name, code in zip(names, in_use, strict=True)}


def state_colors(states: Iterable[str], by_cluster: dict[str, str]) -> dict[str, str]:
    """Give a state the colour of the cluster that it is named after, or else an unused one."""
    spare = chain((color for color in PALETTE if color not in by_cluster.values()), cycle(PALETTE))
    states = list(states)
    inherited = {f"{name}_1": color for name, color in by_cluster.items() if name not in states}
    return {state: (inherited | by_cluster).get(state) or next(spare) for state in states}
