"""Running one plugin on variants of one data set."""

from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
import scipy.sparse
from anndata import AnnData

from fatekit_spec import Array, Context, Preprocessor, Schur, Sparse, keys, needs
from fatekit_spec.errors import require
from fatekit_spec.validation import validated

from .arguments import arguments_for
from .stand_ins import DenseSolver, GraphDistance
from .views import VIEWS, Views, dense

SCHUR_VECTORS = 3
SOLVER_TOLERANCE = 1e-6


@attrs.define(slots=False)
class Trial:
    plugin: Any
    adata: AnnData

    @classmethod
    def of(cls, plugin: Any, adata: AnnData) -> Self:
        is_preprocessor = isinstance(plugin, Preprocessor)
        return cls(plugin, _without(plugin.provides, adata) if is_preprocessor else adata)

    def is_subject_to(self, check: str) -> bool:
        if check == "dense_and_sparse_agree":
            return self.plugin.kind not in ("estimator", "solver")
        return not (check == "cell_order_does_not_matter" and self.plugin.randomized)

    def unmet_needs(self) -> str:
        present = needs.slots_of(self.adata)
        return " ".join(n.explain(present) for n in self.plugin.requires if not n.is_met(present))

    def order(self, shuffled: bool) -> Array:
        count = self.adata.n_obs
        return np.random.default_rng(0).permutation(count) if shuffled else np.arange(count)

    def arguments(self, *, sparse: bool = False, shuffled: bool = False) -> tuple[Any, ...]:
        adata = self.adata[self.order(shuffled)].copy()
        convert = scipy.sparse.csr_matrix if sparse else dense
        matrices = {key: convert(layer) for key, layer in adata.layers.items() if key}
        expression, adata.X = convert(adata.X), None
        adata.X = expression
        adata.layers.update(matrices)
        return arguments_for(self.plugin, adata)

    def call(self, arguments: tuple[Any, ...]) -> Any:
        context = Context(
            rng=np.random.default_rng(0),
            solver=DenseSolver(),
            pseudotime=GraphDistance(),
            cluster_key=self.adata.uns.get(keys.CLUSTER_KEY),
            warn=lambda _: None,
        )
        if self.plugin.kind == "solver":
            return _solve(self.plugin, context, *arguments)
        return validated(self.plugin.kind, self.plugin.run(*arguments, context), arguments)

    def run(self, **variant: bool) -> Any:
        return self.call(self.arguments(**variant))

    def views_of(self, result: Any, shuffled: bool = False) -> Views:
        if self.plugin.kind == "solver":  # its results carry no names to sort by
            return VIEWS["solver"](result, self.order(shuffled).argsort())
        return VIEWS[self.plugin.kind](result)

    def view(self, *, sparse: bool = False, shuffled: bool = False) -> Views:
        return self.views_of(self.run(sparse=sparse, shuffled=shuffled), shuffled)

    @cached_property
    def baseline(self) -> Views:
        return self.view()


def _without(provided: tuple[str, ...], adata: AnnData) -> AnnData:
    """Remove what a preprocessor provides, so that it has work to do."""
    adata = adata.copy()
    if "X" in provided:
        adata.X = adata.layers.pop(keys.COUNTS)
    names = {slot.partition("/")[2] for slot in provided}
    for group, _, key in (slot.partition("/") for slot in needs.slots_of(adata)):
        if key and key in names:
            del getattr(adata, group)[key]
    return adata


def _solve(solver: Any, context: Context, matrix: Sparse, rhs: Array) -> tuple[Schur, Array]:
    """Call both methods of a solver, and check their answers against the stand-in's."""
    schur = solver.schur(matrix, SCHUR_VECTORS, "real", context)
    require(isinstance(schur, Schur), "schur must return a Schur")
    expected = context.solver.schur(matrix, SCHUR_VECTORS, "real", context).eigenvalues
    require(_close(schur.eigenvalues, expected), "its eigenvalues are not the leading ones, sorted")
    basis = schur.vectors
    require(_close(basis.T @ basis, np.eye(len(expected))), "its vectors are not orthonormal")
    require(_close(matrix @ basis, basis @ schur.form), "matrix @ vectors is not vectors @ form")
    leaky = 0.9 * matrix
    solution = solver.solve(leaky, rhs, context)
    require(
        _close(solution, context.solver.solve(leaky, rhs, context)), "(I - matrix) X is not rhs"
    )
    return schur, solution


def _close(found: Array, expected: Array) -> bool:
    return np.shape(found) == expected.shape and np.allclose(found, expected, 0, SOLVER_TOLERANCE)
