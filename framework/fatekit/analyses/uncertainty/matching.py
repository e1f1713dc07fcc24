"""Which state of a draw is which state of the whole data. Names play no part."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import fatekit_spec as spec
from fatekit_spec import Array

_LEAST_AGREEMENT = 0.5


def match_states(whole: spec.States, drawn: spec.States) -> dict[str, str]:
    """Return for each state of `whole` its counterpart in `drawn`, if it has one.

    Two states agree as far as the cells that represent each belong mostly to the other. Both
    directions count: the cells of a rare state that was missed belong to a large one nearby.
    """
    cells = whole.memberships.index.get_indexer(drawn.memberships.index)
    there = _where_cells_belong(whole.labels.iloc[cells], drawn.memberships.to_numpy())
    back = _where_cells_belong(drawn.labels, whole.memberships.to_numpy()[cells])
    agreement = np.sqrt(there * back.T)
    agreement[agreement < _LEAST_AGREEMENT] = 0
    pairs = zip(*linear_sum_assignment(agreement, maximize=True), strict=True)
    return {whole.names[i]: drawn.names[j] for i, j in pairs if agreement[i, j]}


def recovery(whole: spec.States, drawn: spec.States) -> pd.DataFrame:
    """Return whether the draw has each state (`found`), and has it in the same role (`support`)."""
    counterparts = pd.Series(match_states(whole, drawn), dtype=object).reindex(whole.names)
    roles = whole.table()["role"]
    kept_role = counterparts.map(drawn.table()["role"]).to_numpy() == roles.to_numpy()
    return pd.DataFrame(
        {"found": counterparts.notna().to_numpy(), "support": kept_role}, roles.index
    )


def _where_cells_belong(labels: pd.Series, memberships: Array) -> Array:
    """Return labels x states: the share of each label's cells in which each state leads."""
    codes = labels.cat.codes.to_numpy()
    counted = (codes >= 0) & memberships.any(axis=1)
    counts = np.zeros((len(labels.cat.categories), memberships.shape[1]))
    np.add.at(counts, (codes[counted], memberships[counted].argmax(axis=1)), 1)
    sizes = np.bincount(codes[codes >= 0], minlength=len(counts))
    return np.asarray(counts / np.maximum(sizes, 1)[:, None])
