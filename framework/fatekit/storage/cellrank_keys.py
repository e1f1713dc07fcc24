"""Findings under the keys that CellRank reads."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from fatekit.findings import Findings
from fatekit_spec import States, keys

DRIVER_COLUMNS = ("corr", "pval", "qval", "ci_low", "ci_high")


def chain_slot(backward: bool, suffix: str) -> str:
    return f"obsp/T_{'bwd' if backward else 'fwd'}{suffix}"


def slots_for(
    found: Findings, genes: pd.Index, colors: dict[str, str], suffix: str
) -> dict[str, Any]:
    """Return what to store by slot. Pandas objects carry their cells; arrays follow the chain's."""
    slots: dict[str, Any] = {f"obs/{keys.PSEUDOTIME}{suffix}": found.pseudotime}
    if found.trajectory:
        slots[f"obs/trajectory_node{suffix}"] = found.trajectory.groups
    if found.aligned is not None:
        slots |= {f"obs/{name}{suffix}": column for name, column in found.aligned.items()}
    if found.chain:
        tail = f"{'bwd' if found.chain.backward else 'fwd'}{suffix}"
        slots[chain_slot(found.chain.backward, suffix)] = found.chain.matrix
        slots[f"obs/priming_degree_{tail}"] = found.priming
        if found.states:
            # CellRank pairs the columns of the fates with the terminal states.
            ends = found.states.terminal if found.fates is None else tuple(found.fates.columns)
            slots |= _state_slots(found.states, ends, colors, tail)
        if found.fates is not None:
            slots[f"obsm/lineages_{tail}"] = found.fates.loc[found.chain.cells].to_numpy()
        if found.drivers is not None and len(found.drivers):
            end = "initial" if found.chain.backward else "terminal"
            slots[f"varm/{end}_lineage_drivers{suffix}"] = _by_gene(found.drivers, genes)
    return {slot: value for slot, value in slots.items() if value is not None}


def _state_slots(
    states: States, ends: tuple[str, ...], colors: dict[str, str], tail: str
) -> dict[str, Any]:
    slots: dict[str, Any] = {}
    roles = {"macrostates": states.names, "term_states": ends, "init_states": states.initial}
    for role, names in roles.items():
        if not names:
            continue
        key, memberships = f"{role}_{tail}", states.memberships[list(names)]
        slots[f"obs/{key}"] = states.labels.cat.set_categories(names)
        slots[f"uns/{key}_colors"] = np.array([colors[name] for name in names], dtype=object)
        slots[f"obsm/{key}_memberships"] = memberships.to_numpy()
        if role != "macrostates":
            slots[f"obs/{key}_probs"] = (memberships / memberships.max()).max(axis=1)
    if states.coarse is not None:
        obs = pd.DataFrame(index=pd.Index(states.names))
        obs["coarse_init_dist"] = states.memberships.mean()
        obs["coarse_stat_dist"] = states.evidence.get("stationary", np.nan)
        slots[f"uns/coarse_{tail}"] = AnnData(states.coarse.to_numpy(), obs=obs, var=obs[[]])
    return slots


def _by_gene(drivers: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
    columns = {
        # In HDF5 a slash would split the name.
        f"{str(state).replace('/', '∕')}_{column}": table[column].reindex(genes)
        for state, rows in drivers.groupby("state", observed=True, sort=False)
        for table in [rows.set_index(rows["gene"].astype(str))]
        for column in DRIVER_COLUMNS
    }
    return pd.DataFrame(columns, genes)
