"""Do the kernels of a weighted sum move cells the same way?"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from anndata import AnnData

from fatekit.numerics.groups import per_unit
from fatekit.numerics.knn import nearest_in
from fatekit_spec import Array, Chain, keys

MOST_CELLS = 2000
COMPONENTS = 10
NEIGHBORS = 20

OPPOSED_COSINE, OPPOSED_SHARE = -0.5, 0.2
"""Two kernels disagree if their drifts are over 120° apart in a fifth of the cells."""

NEGLIGIBLE = 0.15
"""A kernel that drifts less than this share of another, as diffusion does, has no direction."""


def disagreements(chains: Mapping[str, Chain], adata: AnnData) -> list[str]:
    """Return a caution for each two of the named chains that run against each other."""
    if keys.PCA not in adata.obsm:
        return []
    cells = np.arange(0, adata.n_obs, -(-adata.n_obs // MOST_CELLS))
    points = np.asarray(adata.obsm[keys.PCA])[:, :COMPONENTS]
    nearby = nearest_in(points[cells], points[cells], min(NEIGHBORS, len(cells)))[0]
    fields = {
        name: net_drift(chain, points, cells)[nearby].mean(axis=1) for name, chain in chains.items()
    }
    cautions = []
    for (name, one), (other_name, other) in combinations(fields.items(), 2):
        lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
        share = np.mean((one * other).sum(axis=1) < OPPOSED_COSINE * lengths)
        weaker, stronger = sorted(float(np.linalg.norm(field)) for field in (one, other))
        if weaker > NEGLIGIBLE * stronger and share >= OPPOSED_SHARE:
            cautions.append(
                f"The kernels {name!r} and {other_name!r} disagree: they point opposite ways in "
                f"{share:.0%} of the cells, so their sum blurs both. Run each "
                "alone, and compare the flow with what you know."
            )
    return cautions


def net_drift(chain: Chain, points: Array, cells: Array) -> Array:
    """Return for some cells the mean step out, less the mean step back to where walks come from.

    Every kernel prefers similar cells. That cancels here, and leaves the direction.
    """
    outgoing, incoming = chain.matrix[cells], chain.matrix[:, cells].T
    totals = np.asarray(incoming.sum(axis=1))
    steps_back = per_unit(incoming @ points - totals * points[cells], totals)
    return np.asarray(outgoing @ points - points[cells] - steps_back)
