"""Macrostates by generalised Perron cluster cluster analysis."""

from __future__ import annotations

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ..citations import CELLRANK, GPCCA as GPCCA_PAPER


@attrs.frozen
class GPCCA(spec.Estimator):
    """Fuzzy macrostates from the leading Schur vectors of the chain."""

    name = "gpcca"
    citations = (GPCCA_PAPER, CELLRANK)

    n_states: int | None = option(None, "The number of macrostates.", at_least=2)

    def run(self, chain: spec.Chain, context: spec.Context) -> spec.States:
        import numpy as np
        import pandas as pd

        from ._memberships import crispness, feasible, simplex_vertices, weighted_basis

        schur = context.solver.schur(chain.matrix, self.n_states or 8, "real", context)
        basis = weighted_basis(schur.vectors, np.full(len(chain.cells), 1 / len(chain.cells)))
        rotation = feasible(np.linalg.inv(basis[simplex_vertices(basis)]), basis)
        chi = (basis @ rotation).clip(0)
        flow = chi.T @ (chain.matrix @ chi)
        coarse = np.linalg.solve(chi.T @ chi, flow)
        values, vectors = np.linalg.eig(coarse.T)
        stationary = vectors[:, values.real.argmax()].real
        names = pd.Index([str(state) for state in range(chi.shape[1])])
        evidence = pd.DataFrame(
            {
                "stability": coarse.diagonal(),
                "stationary": stationary / stationary.sum(),
                "weight": rotation[0],
            },
            index=names,
        )
        gain = flow.sum(axis=0) - flow.sum(axis=1)
        return spec.States(
            memberships=pd.DataFrame(chi, chain.cells, names),
            terminal=names[gain > 0],
            initial=[names[gain.argmin()]],
            evidence=evidence,
            coarse=pd.DataFrame(coarse, names, names),
            eigenvalues=schur.eigenvalues,
            details={"crispness": crispness(rotation)},
        )
