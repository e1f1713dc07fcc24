"""Where the cells are drawn, and which of them."""

from weakref import WeakKeyDictionary

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

from fatekit.results import Result
from fatekit.running.inputs import clusters_of
from fatekit_spec import Array, DataError, keys, unknown

from ._access import single

BASES = ("umap", "draw_graph_fa", "draw_graph_fr", "fle", "fa", "spring", "tsne", "phate", "emb")
"""The embeddings that are looked for, in this order."""

MOST_CELLS = 30_000
RARE = 200
"""However many cells there are, this many of each cluster, state and node are drawn."""

_layouts: WeakKeyDictionary[Result, dict[str | None, "Layout"]] = WeakKeyDictionary()


@attrs.frozen(eq=False)
class Layout:
    name: str
    """The key in obsm; empty if the layout was computed."""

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


def layout_of(result: Result, basis: str | None = None) -> Layout:
    """Return the input's embedding or, if it has none, a UMAP that later plots share."""
    known = _layouts.setdefault(single(result), {})
    key = _key_of(result.data, basis)
    if key is not None:
        points = np.asarray(result.data.obsm[key], dtype=float)[:, :2]
        return Layout(key, points, sample_cells(result, np.isfinite(points).all(axis=1)))
    if None not in known:
        known[None] = Layout("", _umap(result), sample_cells(result))
    return known[None]


def sample_cells(result: Result, usable: Array | None = None) -> Array:
    """Return the positions of about `MOST_CELLS` random cells, and of all in rare groups."""
    order = np.random.default_rng(0).permutation(result.data.n_obs)
    order = order if usable is None else order[usable[order]]
    keep = np.arange(len(order)) < MOST_CELLS
    states, tree = result.states, result.trajectory
    for groups in (clusters_of(result.data), states and states.labels, tree and tree.groups):
        if groups is not None:
            codes = pd.Series(groups.cat.codes.to_numpy()[order])
            keep |= (codes.groupby(codes).cumcount() < RARE).to_numpy()
    return order[keep]


def _key_of(adata: AnnData, basis: str | None) -> str | None:
    drawable = [key for key, value in adata.obsm.items() if value.ndim == 2 and value.shape[1] > 1]
    if basis in drawable:
        return basis
    by_name = {key.lower().removeprefix("x_"): key for key in drawable}
    if basis is None:
        usual = (by_name[name] for name in BASES if name in by_name)
        umaps = (key for key in drawable if "umap" in key.lower() and "velocity" not in key)
        return next(usual, next(umaps, None))
    if basis.lower() not in by_name:
        raise DataError(unknown("embedding", basis, drawable))
    return by_name[basis.lower()]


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
