"""Rules for the number of macrostates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import fatekit_spec as spec

from ._ends import Ends
from ._memberships import crispness
from ._subspace import Subspace, eigengaps
from .gpcca import GPCCA, MOST_STATES


def choose_subspace(
    chain: spec.Chain, weights: spec.Array, ends: Ends, options: GPCCA, context: spec.Context
) -> tuple[Subspace, pd.DataFrame | None]:
    """Return the subspace to cut into states, and the scores of those that were considered."""

    def decompose(count: int) -> list[Subspace]:
        schur = context.solver.schur(chain.matrix, min(count, len(weights)), options.which, context)
        counts = range(1, len(schur.form) + 1)
        return [Subspace(schur, m, weights) for m in counts if not schur.splits_pair(m)]

    least, most = _bounds(ends, options, context)
    if isinstance(options.n_states, int):
        chosen = decompose(least)[-1]
        if chosen.count > least:
            context.warn(
                f"{least} states would split a conjugate pair of eigenvalues, which describes a "
                f"cycle or a steady drift; {chosen.count} are used."
            )
        return chosen, None

    # One more eigenvalue shows the gap after the last candidate.
    allowed = [space for space in decompose(most + 1) if space.count >= least]
    spaces = [space for space in allowed if space.count <= most] or allowed[:1]
    scores = _scores(spaces, chain.cells, ends, options)
    return spaces[int(scores[options.n_states_rule].argmax())], scores


def _bounds(ends: Ends, options: GPCCA, context: spec.Context) -> tuple[int, int]:
    n_cells = len(ends.groups)
    if options.n_states is None:
        n_ends = len(ends.depths)
        least, most = {
            # Every vector is costly, and an end that these miss is given a state afterwards.
            "ends": (n_ends, n_ends + 2),
            "eigengap": (2, 20),
            # Two states always fill a perfect simplex.
            "min_chi": (3, 20),
            "crispness": (2, 20),
        }[options.n_states_rule]
        least, most = np.clip([least, most], ends.n_closed, min(n_cells, MOST_STATES)).tolist()
        return least, most

    least, most = np.broadcast_to(options.n_states, 2).tolist()
    if most > n_cells:
        raise spec.DataError(f"{n_cells} cells cannot form {most} states; lower n_states.")
    if most < ends.n_closed:
        context.warn(
            f"The chain has {ends.n_closed} sets of cells that no walk leaves, and each needs a "
            f"state, so n_states was raised from {most}."
        )
    return max(least, ends.n_closed), max(most, ends.n_closed)


def _scores(
    spaces: Sequence[Subspace], cells: pd.Index, ends: Ends, options: GPCCA
) -> pd.DataFrame:
    """Score each number of states. A costly score is NaN where it cannot change the choice."""
    gaps = eigengaps(spaces[0].schur, options.which)
    rows, most_resolved = {}, -1
    for space in spaces:
        row = rows[space.count] = {"eigengap": gaps[space.count - 1], "min_chi": space.min_chi}
        if options.n_states_rule == "crispness":
            row["crispness"] = crispness(space.memberships, space.weights)
        elif options.n_states_rule == "ends" and ends.count_touched(space.vertices) > most_resolved:
            labels = ends.representatives(pd.DataFrame(space.memberships, cells), options.n_cells)
            row["ends"] = resolved = len(set(ends.match(labels)) - {-1})
            most_resolved = max(most_resolved, resolved)
            if resolved == len(ends.depths):
                break
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("n_states")
