"""The kernel of a matrix that was computed elsewhere."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ._given import files_of, needs_of, read_weights

if TYPE_CHECKING:
    from anndata import AnnData


@attrs.frozen
class Precomputed(spec.Kernel):
    """Take the transitions from obsp or from a file.

    Any non-negative cells x cells weights will do: the rows are normalised. A file must list the
    cells in the order of the data.
    """

    name = "precomputed"
    reads_any_layer = False

    matrix: str = option("T_fwd", "An entry of obsp, or the path of a .npz or .mtx file.")
    density_normalize: bool = option(False, "Keep the walk from being drawn to dense regions.")
    backward: bool = option(False, "Run against time, by following the edges in reverse.")

    @property
    def requires(self) -> tuple[spec.Need, ...]:
        return needs_of(self.matrix)

    @property
    def files(self) -> tuple[str, ...]:
        return files_of(self.matrix)

    def run(self, adata: AnnData, context: spec.Context) -> spec.Chain:
        from fatekit.numerics.density import density_normalized

        from ._edges import chain_from

        weights = read_weights(self.matrix, adata)
        if self.backward:
            weights = weights.T.tocsr()
        if self.density_normalize:
            weights = density_normalized(weights, weights)
        return chain_from(weights, adata.obs_names, context, backward=self.backward)
