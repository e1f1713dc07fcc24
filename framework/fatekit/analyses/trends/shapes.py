"""Order and group trends by their shape."""

import numpy as np
import pandas as pd

import fatekit_spec as spec
from fatekit.numerics.groups import per_unit, standardized
from fatekit_spec import Array

_NEIGHBORS = 30
_COMPONENTS = 10  # smooth curves have hardly more


def z_scores(trends: spec.Trends) -> pd.DataFrame:
    """Return genes x times for the genes that have a trend, each with mean 0 and variance 1."""
    curves = trends.curves()[trends.ok]
    return pd.DataFrame(standardized(curves.to_numpy().T).T, curves.index, curves.columns)


def cascade(trends: spec.Trends) -> pd.DataFrame:
    """Return genes x times for the genes with a trend, each scaled from 0 to 1, by peak time."""
    curves = trends.curves()[trends.ok]
    values = curves.to_numpy()
    lowest = values.min(axis=1, keepdims=True)
    scaled = per_unit(values - lowest, values.max(axis=1, keepdims=True) - lowest)
    # Many genes peak at the very start or end; those go by their centre of mass.
    centres = per_unit(scaled @ curves.columns.to_numpy(), scaled.sum(axis=1))
    order = np.lexsort([centres, scaled.argmax(axis=1)])
    return pd.DataFrame(scaled, curves.index, curves.columns).iloc[order]


def cluster(trends: spec.Trends, resolution: float, rng: np.random.Generator) -> pd.Series:
    """Number each gene that has a trend by its Leiden cluster, from 0 for the earliest peak."""
    shapes = z_scores(trends)
    labels = np.zeros(len(shapes), int)
    if len(shapes) > 2:
        labels = _communities(shapes.to_numpy(), resolution, rng)
        peaks = shapes.groupby(labels).mean().to_numpy().argmax(axis=1)
        labels = np.argsort(np.argsort(peaks, kind="stable"))[labels]
    return pd.Series(labels, shapes.index, name="cluster")


def _communities(points: Array, resolution: float, rng: np.random.Generator) -> Array:
    # Imported here, since most runs cluster no trends and igraph is slow to load.
    from fatekit.numerics.connectivities import umap_connectivities
    from fatekit.numerics.knn import nearest_neighbors
    from fatekit.numerics.leiden import leiden
    from fatekit.numerics.pca import principal_components

    count = min(_NEIGHBORS, max(2, len(points) // 5))
    neighbors = nearest_neighbors(principal_components(points, _COMPONENTS), count)
    return leiden(umap_connectivities(*neighbors), resolution, rng)
