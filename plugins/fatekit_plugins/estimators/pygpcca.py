"""GPCCA with the memberships of its authors' library."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from .gpcca import GPCCA

if TYPE_CHECKING:
    from ._subspace import Subspace

_MOST_CELLS_IF_DENSE = 5000


@attrs.frozen
class PyGPCCA(GPCCA):
    """Macrostates whose memberships come from pyGPCCA.

    The number of states and their roles follow the same rules as in `gpcca`.
    """

    name = "pygpcca"
    extra = spec.Extra(("pygpcca",), 'pip install "fatekit[pygpcca]"')

    method: Literal["brandts", "krylov"] = option(
        "brandts",
        f"pyGPCCA's Schur method: dense, for up to {_MOST_CELLS_IF_DENSE:,} cells, or sparse, "
        "which needs the petsc extra.",
    )

    def run(self, chain: spec.Chain, context: spec.Context) -> spec.States:
        import warnings
        from importlib.util import find_spec

        import pygpcca

        from ._macrostates import find_macrostates

        is_dense = self.method == "brandts"
        if is_dense and len(chain.cells) > _MOST_CELLS_IF_DENSE:
            raise spec.DataError(
                f"pyGPCCA's 'brandts' method is dense and takes {_MOST_CELLS_IF_DENSE:,} cells at "
                f"most, not {len(chain.cells):,}. Set method = 'krylov', or use 'gpcca'."
            )
        if not is_dense and not find_spec("slepc4py"):
            raise spec.OptionError(
                "pyGPCCA's 'krylov' method needs SLEPc: "
                "conda install -c conda-forge petsc4py slepc4py"
            )

        def memberships(space: Subspace) -> spec.Array:
            matrix = chain.matrix.toarray() if is_dense else chain.matrix
            order = "LR" if self.which == "real" else "LM"
            try:
                with warnings.catch_warnings(action="ignore"):
                    fit = pygpcca.GPCCA(matrix, space.weights, order, self.method)
                    fit.optimize(space.count)
            except ValueError as error:
                raise spec.DataError(
                    f"pyGPCCA failed on {space.count} states: {error} "
                    "Try another n_states, or 'gpcca'."
                ) from error
            found: spec.Array = fit.memberships.clip(0)
            return found

        return find_macrostates(chain, self, context, memberships)
