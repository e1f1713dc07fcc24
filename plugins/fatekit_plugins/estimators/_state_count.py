"""Rules for the number of macrostates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import fatekit_spec as spec

from ._ends import Ends
from ._subspace import Subspace, eigengaps
from .gpcca import GPCCA, MOST_STATES

_USUAL_MOST = 20
_SPARE_STATES = 3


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

    def score_up_to(count: int) -> tuple[list[Subspace], pd.DataFrame]:
        # One more eigenvalue shows the gap after the last candidate.
        allowed = [space for space in decompose(count + 1) if space.count >= least]
        spaces = [space for space in allowed if space.count <= count] or allowed[:1]
        return spaces, _scores(spaces, chain.cells, ends, options)

    # A few more vectors than ends nearly always do, and every further one is costly.
    few = int(np.clip(len(ends.depths) + _SPARE_STATES, least, most))
    is_frugal = options.n_states_rule == "ends" and few < most
    spaces, scores = score_up_to(few if is_frugal else most)
    if is_frugal and scores["ends"].max() < len(ends.depths):
        spaces, scores = score_up_to(most)
    return spaces[int(scores[options.n_states_rule].argmax())], scores


def _bounds(ends: Ends, options: GPCCA, context: spec.Context) -> tuple[int, int]:
    n_cells = len(ends.groups)
    if options.n_states is None:
        # Two states always fill a perfect simplex, so min_chi says nothing about them.
        least = {"ends": len(ends.depths), "min_chi": 3}.get(options.n_states_rule, 2)
        most = min(max(_USUAL_MOST, 2 * len(ends.depths)), MOST_STATES, n_cells - 1)
        least = max(min(least, n_cells, MOST_STATES), ends.n_closed)
        return least, max(least, most)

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
            row["crispness"] = space.crispness
        elif options.n_states_rule == "ends" and ends.count_touched(space.vertices) > most_resolved:
            labels = ends.representatives(pd.DataFrame(space.memberships, cells), options.n_cells)
            row["ends"] = resolved = len(set(ends.match(labels)) - {-1})
            most_resolved = max(most_resolved, resolved)
            if resolved == len(ends.depths):
                break
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("n_states")
