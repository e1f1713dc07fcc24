"""Where the cells are drawn, and which of them."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

from fatekit.results import Result
from fatekit.running.inputs import clusters_of
from fatekit_spec import Array, DataError, keys, unknown

from .access import single

BASES = ("umap", "draw_graph_fa", "draw_graph_fr", "fle", "fa", "spring", "tsne", "phate", "emb")
"""The embeddings that are looked for, in this order."""

MOST_CELLS = 30_000
RARE = 200
"""However many cells there are, this many of each cluster, state and node are drawn."""


@attrs.frozen(eq=False)
class Layout:
    points: Array
    """Cells x 2."""

    shown: Array
    """The positions of the cells to draw, in random order so that no cluster covers another."""

    def centres(self, groups: pd.Series) -> pd.DataFrame:
        """Return for each group the place of its cell that is nearest to the group's median."""
        codes = groups.cat.codes.to_numpy()[self.shown]
        centres = {}
        for code in np.unique(codes[codes >= 0]):
            own = self.points[self.shown[codes == code]]
            nearest = np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()
            centres[groups.cat.categories[code]] = own[nearest]
        return pd.DataFrame.from_dict(centres, orient="index", columns=["x", "y"])


def _once_per_result(compute: Callable[[Result], Array]) -> Callable[[Result], Array]:
    known: WeakKeyDictionary[Result, Array] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(result: Result) -> Array:
        if result not in known:
            known[result] = compute(result)
        return known[result]

    return remembered


def layout_of(result: Result, basis: str | None = None) -> Layout:
    """Return the input's embedding or, if it has none, a UMAP that later plots share."""
    key = embedding_key(single(result).data, basis)
    points = _umap(result) if key is None else np.asarray(result.data.obsm[key], float)[:, :2]
    cells = sample_cells(result)
    return Layout(points, cells[np.isfinite(points[cells]).all(axis=1)])


@_once_per_result
def sample_cells(result: Result) -> Array:
    """Return the positions of about `MOST_CELLS` random cells, and of all in rare groups."""
    order = np.random.default_rng(0).permutation(result.data.n_obs)
    keep = np.arange(len(order)) < MOST_CELLS
    states = result.states.labels if result.states else None
    nodes = result.trajectory.groups if result.trajectory else None
    for groups in (clusters_of(result.data), states, nodes):
        if groups is not None:
            codes = pd.Series(groups.cat.codes.to_numpy()[order])
            keep |= (codes.groupby(codes).cumcount() < RARE).to_numpy()
    return order[keep]


def embedding_key(adata: AnnData, basis: str | None = None) -> str | None:
    """Return the key in obsm that `basis` means, or by default that of a usual embedding."""
    drawable = [key for key, value in adata.obsm.items() if value.ndim == 2 and value.shape[1] > 1]
    by_name: dict[str, str] = {key.lower().removeprefix("x_"): key for key in drawable}
    by_name |= {key.lower(): key for key in drawable}
    if basis is None:
        usual = (by_name[name] for name in BASES if name in by_name)
        umaps = (key for key in drawable if "umap" in key.lower() and "velocity" not in key)
        return next(usual, next(umaps, None))
    if basis.lower() not in by_name:
        raise DataError(unknown("embedding", basis, drawable))
    return by_name[basis.lower()]


@_once_per_result
def _umap(result: Result) -> Array:
    from fatekit.numerics.expression import by_rows
    from fatekit.numerics.layout import umap_layout
    from fatekit.numerics.pca import principal_components

    adata = result.data
    if keys.PCA in adata.obsm:
        points = np.asarray(adata.obsm[keys.PCA])
    elif adata.X is not None and adata.n_vars > 1:
        points = principal_components(by_rows(adata.X), 30)
    else:
        raise DataError("The data has no embedding, nor expression to compute one from.")
    if points.shape[1] == 2:
        return points.astype(float)
    return umap_layout(points, np.random.default_rng(result.record.seed)).astype(float)
