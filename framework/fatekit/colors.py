"""Colours for clusters and states. The user's own are kept."""

import colorsys
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from anndata import AnnData

from fatekit_spec import cluster_labels

# Tableau 20, the saturated half first. Its greys are left out: plots use grey for "other cells".
PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b"),
    *("#e377c2", "#17becf", "#bcbd22", "#aec7e8", "#ffbb78", "#98df8a"),
    *("#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#9edae5", "#dbdb8d"),
)
_GOLDEN_RATIO = 0.618034


def cluster_colors(adata: AnnData, key: str) -> dict[str, str]:
    """Return a colour for each cluster, from `uns[f"{key}_colors"]` if that fits the column."""
    names = cluster_labels(adata, key).cat.categories
    column = adata.obs[key].astype("category")
    given = [_as_hex(color) for color in adata.uns.get(f"{key}_colors", ())]
    if len(given) < len(column.cat.categories) or "" in given:
        return dict(zip(names, _endless_palette(), strict=False))
    in_use = sorted(set(column.cat.codes.unique()) - {-1})
    return {name: given[code] for name, code in zip(names, in_use, strict=True)}


def state_colors(states: Iterable[str], by_cluster: dict[str, str]) -> dict[str, str]:
    """Give a state the colour of the cluster that it is named after, or else an unused one."""
    taken = {color.lower() for color in by_cluster.values()}
    spare = (color for color in _endless_palette() if color not in taken)
    states = list(states)
    inherited = {f"{name}_1": color for name, color in by_cluster.items() if name not in states}
    return {state: (inherited | by_cluster).get(state) or next(spare) for state in states}


def _endless_palette() -> Iterator[str]:
    yield from PALETTE
    for step in count():
        rgb = colorsys.hsv_to_rgb(step * _GOLDEN_RATIO % 1, 0.8, (0.45, 0.85, 0.65)[step % 3])
        yield "#" + bytes(round(255 * channel) for channel in rgb).hex()


def _as_hex(color: Any) -> str:
    """Translate a name or an RGB row. What matplotlib cannot draw, such as R's "grey80", is ""."""
    if isinstance(color, str) and re.fullmatch(r"#([0-9a-fA-F]{2}){3,4}", color):
        return str(color)
    from matplotlib.colors import is_color_like, to_hex

    return to_hex(color) if is_color_like(color) else ""
