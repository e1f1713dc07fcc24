"""The estimator my_method.

Numerical libraries are imported where they are used, so that `fatekit plugins` stays quick.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

import attrs

import fatekit_spec as spec


@attrs.frozen
class MyMethod(spec.Estimator):
    """Find the corners of the chain's slow coordinates; those where walks gather are terminal."""

    name = "my_method"
    contract = 1

    n_states: int = spec.option(3, "The number of states.", at_least=2)

    def run(self, chain: spec.Chain, context: spec.Context) -> spec.States:
        import numpy as np
        import pandas as pd
        import scipy.linalg

        slow = context.solver.schur(chain.matrix, self.n_states, "real", context).vectors
        corners = scipy.linalg.qr(slow.T, mode="r", pivoting=True)[1][: slow.shape[1]]
        shares = (slow @ np.linalg.inv(slow[corners])).clip(min=0)
        names = [str(number) for number in range(len(corners))]
        memberships = pd.DataFrame(shares / shares.sum(axis=1, keepdims=True), chain.cells, names)
        gain = (chain.matrix @ memberships.to_numpy()).sum(axis=0) / memberships.sum()
        initial = str(gain.idxmin())
        return spec.States(
            memberships=memberships,
            initial=(initial,),
            terminal=tuple(name for name in names if gain[name] > 1 and name != initial),
            evidence=pd.DataFrame({"gain": gain}),
        )


@spec.hookimpl
def fatekit_estimators() -> list[type[spec.Plugin]]:
    return [MyMethod]
