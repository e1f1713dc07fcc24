"""Do the kernels of a weighted sum move cells the same way?"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import scipy.sparse
from anndata import AnnData

from fatekit_spec import Array, Chain, keys

from .flow import project

MOST_CELLS = 2000
COMPONENTS = 10

OPPOSED = -0.2
"""Two kernels disagree if the cosine between their fields of arrows is below this."""


def disagreements(chains: Mapping[str, Chain], adata: AnnData) -> list[str]:
    """Return a caution for each two of the named chains that run against each other."""
    if keys.PCA not in adata.obsm:
        return []
    cells = np.arange(0, adata.n_obs, -(-adata.n_obs // MOST_CELLS))
    points = np.asarray(adata.obsm[keys.PCA])[:, :COMPONENTS]
    fields = {name: arrows_at(chain, points, cells) for name, chain in chains.items()}
    cautions = []
    for (name, one), (other_name, other) in combinations(fields.items(), 2):
        products = (one * other).sum(axis=1)
        if products.sum() < OPPOSED * np.linalg.norm(one) * np.linalg.norm(other):
            cautions.append(
                f"The kernels {name!r} and {other_name!r} disagree: they point opposite ways in "
                f"{(products < 0).mean():.0%} of the cells, so their sum blurs both. Run each "
                "alone, and compare the flow with what you know."
            )
    return cautions


def arrows_at(chain: Chain, points: Array, cells: Array) -> Array:
    """Project the moves of some cells only, which takes little memory however many there are."""
    keep = scipy.sparse.diags(np.bincount(cells, minlength=len(points)).astype(float))
    outgoing, incoming = keep @ chain.matrix, (chain.matrix @ keep).T
    return project(Chain.from_weights(outgoing, chain.cells), points, outgoing + incoming)[cells]
