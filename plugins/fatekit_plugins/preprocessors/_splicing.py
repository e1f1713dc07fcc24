"""What the velocity preprocessors ask of the data, and how they leave their results."""

from __future__ import annotations

from typing import TYPE_CHECKING

import fatekit_spec as spec
from fatekit_spec import keys

if TYPE_CHECKING:
    from anndata import AnnData

GIVEN_VELOCITIES = spec.needs.VELOCITY.slots
WITHOUT_VELOCITIES = (
    "use a preset that needs no velocities: fates-pseudotime, fates-cytotrace or fates-realtime."
)
LAYERS_REMEDY = (
    f"Velocities need spliced and unspliced counts: add these layers, or {WITHOUT_VELOCITIES}"
)


def splicing_needs(unless: tuple[str, ...] = ()) -> tuple[spec.Need, ...]:
    """Return the needs for both layers and a graph, which any slot in `unless` waives."""
    return (
        spec.Need("layers/unspliced", *unless, remedy=LAYERS_REMEDY),
        spec.Need("layers/spliced", *unless, remedy=LAYERS_REMEDY),
        spec.Need(*spec.needs.GRAPH.slots, *unless, remedy=spec.needs.GRAPH.remedy),
    )


def store_velocities(
    adata: AnnData,
    genes: spec.Array,
    moments: spec.Array,
    velocities: spec.Array,
    context: spec.Context,
) -> AnnData:
    """Return a copy with the velocities of the numbered `genes`, in place of any earlier ones."""
    import numpy as np

    if len(genes) < 3:
        raise spec.DataError(
            f"The splicing model fits only {len(genes)} genes, too few to give a direction. "
            f"Check the layers 'spliced' and 'unspliced', or {WITHOUT_VELOCITIES}"
        )
    if len(genes) < 10:
        context.warn(f"The splicing model fits only {len(genes)} genes: velocities are unreliable.")
    result = spec.shallow_copy(adata)
    for key, values in ((keys.MOMENTS, moments), (keys.VELOCITY, velocities)):
        result.layers.pop(key, None)
        result.obsm[key] = np.ascontiguousarray(values, dtype=np.float32)
    result.var[keys.VELOCITY_GENES] = np.isin(np.arange(adata.n_vars), genes)
    return result
