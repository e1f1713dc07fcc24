"""A result inside an AnnData.

CellRank's keys are there for other tools. What fatekit reads back is in `uns["fatekit"]`, one
entry a run, so that labels, evidence and the record of the run survive as they were.
"""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

from fatekit.findings import Findings
from fatekit.running.inputs import Input, cluster_key_of
from fatekit.running.record import FORMAT, Record, check_format
from fatekit_spec import Array, DataError, OptionError, keys, unknown
from fatekit_spec.codec import Packed, fingerprint
from fatekit_spec.needs import slots_of

from .cellrank_keys import chain_slot, slots_for

if TYPE_CHECKING:
    from fatekit.results import Result

RUNS = "fatekit"
DEFAULT_RUN = "default"
EXPRESSION = "fatekit_expression"
"""The layer that holds X as the analyses saw it, where preprocessing changed it."""


def annotate(adata: AnnData, result: Result, key_added: str | None, **extras: Any) -> None:
    """Add `result` to `adata`, in place of an earlier one under the same key."""
    if key_added is not None and not re.fullmatch(r"[\w.-]+", key_added):
        raise OptionError(f"key_added may hold letters, digits, _, . and -, not {key_added!r}.")
    source, data = result.source, result.data
    if not all(map(pd.Index.equals, _names(adata), _names(source.adata))):
        raise DataError("This AnnData has other cells or genes than the one that was analysed.")
    if adata.is_view:
        raise DataError("This AnnData is a view of another. Write to its .copy().")

    suffix = f"_{key_added}" if key_added else ""
    kept = source.cells.get_indexer(data.obs_names)
    slots = slots_for(result, data.var_names, result.colors, suffix)
    if data.X is not source.adata.X:
        slots[f"layers/{EXPRESSION}{suffix}"] = data.X
    prepared = slots_of(data) - slots_of(adata) - slots.keys() - _working_slots()
    additions = {slot: _get(data, slot) for slot in sorted(prepared)} | slots
    spread = {slot: _spread(slot, value, result, kept) for slot, value in additions.items()}
    entry = _entry(result, kept, list(slots), extras)

    runs = dict(adata.uns.get(RUNS, {}))
    if earlier := runs.get(key_added or DEFAULT_RUN):
        for slot in set(json.loads(earlier["slots"])) & slots_of(adata):
            del getattr(adata, slot.partition("/")[0])[slot.partition("/")[2]]
    taken = slots_of(adata)
    for slot, value in spread.items():
        if slot in taken:  # the user's own, or CellRank's
            _set(adata, _unused(slot, taken), _get(adata, slot))
        _set(adata, slot, value)
    adata.uns[RUNS] = runs | {key_added or DEFAULT_RUN: entry}


def _names(adata: AnnData) -> tuple[pd.Index, pd.Index]:
    return adata.obs_names, adata.var_names


def _working_slots() -> set[str]:
    return {"X", f"layers/{keys.COUNTS}", f"uns/{keys.CLUSTER_KEY}", f"obs/{keys.PSEUDOTIME}"}


def _unused(slot: str, taken: set[str]) -> str:
    while slot in taken:
        slot += "_input"
    return slot


def _get(adata: AnnData, slot: str) -> Any:
    group, _, key = slot.partition("/")
    return getattr(adata, group)[key]


def _set(adata: AnnData, slot: str, value: Any) -> None:
    group, _, key = slot.partition("/")
    if isinstance(value, pd.Series | pd.DataFrame) and group != "uns":
        value = value.set_axis(adata.var_names if group.startswith("var") else adata.obs_names)
    is_column = isinstance(value, pd.Series) and group in ("obs", "var")
    getattr(adata, group)[key] = value.array if is_column else value


def _spread(slot: str, value: Any, result: Result, kept: Array) -> Any:
    """Return `value` over all the input's cells, with NaN for those that were filtered out."""
    group, cells = slot.partition("/")[0], result.source.cells
    if len(kept) == len(cells) or group not in ("obs", "obsm", "obsp", "layers"):
        return value
    if isinstance(value, pd.Series):
        return _nullable(value).reindex(cells)
    if isinstance(value, pd.DataFrame):
        return value.apply(_nullable).reindex(cells)
    if not scipy.sparse.issparse(value):
        full = np.full((len(cells), *value.shape[1:]), np.nan, np.result_type(value, np.float32))
        full[kept] = value
        return full
    place = scipy.sparse.identity(len(cells), value.dtype, "csr")[:, kept]
    if group != "obsp":
        return (place @ value).tocsr()
    matrix = place @ value @ place.T
    if result.chain and value is result.chain.matrix:  # filtered cells stay where they are
        matrix = matrix + scipy.sparse.diags(1 - place @ np.ones(len(kept)))
    return matrix.tocsr()


def _nullable(column: pd.Series) -> pd.Series:
    return column.convert_dtypes() if column.dtype.kind in "biu" else column


def _entry(result: Result, kept: Array, slots: list[str], extras: dict[str, Any]) -> dict[str, Any]:
    known = {"cells": result.data.obs_names, "all cells": result.source.cells}
    known |= {"chain": result.chain.matrix} if result.chain else {}
    content = {"findings": result.findings(), "record": result.record} | extras
    packed = Packed.of(content, known)
    return {
        "format": FORMAT,
        "layout": packed.layout,
        "arrays": {str(number): array for number, array in enumerate(packed.arrays)},
        "kept": kept,
        "cells": fingerprint(result.source.cells.to_numpy(object)),
        "cluster_key": cluster_key_of(result.data) or "",
        "slots": json.dumps(slots),
    }


def recover(
    adata: AnnData, key: str | None
) -> tuple[Findings, AnnData, Input, Record, dict[str, Any]]:
    """Return the findings, the prepared data, the input, the record and the extras of a run."""
    runs = adata.uns.get(RUNS, {})
    if (key or DEFAULT_RUN) not in runs:
        raise DataError(unknown("fatekit result under the key", key or DEFAULT_RUN, runs))
    entry, source = runs[key or DEFAULT_RUN], Input.of(adata)
    check_format(int(entry["format"]), "The result")
    if entry["cells"] != fingerprint(source.cells.to_numpy(object)):
        raise DataError("Cells were removed, renamed or reordered after the run. Run it again.")

    suffix, slots = f"_{key}" if key else "", json.loads(entry["slots"])
    data = source.working_copy(entry["cluster_key"] if entry["cluster_key"] in adata.obs else None)
    if len(entry["kept"]) < data.n_obs:
        data = data[entry["kept"]].copy()
    if f"{EXPRESSION}{suffix}" in data.layers:
        data.X = data.layers[f"{EXPRESSION}{suffix}"]
    known = {"cells": data.obs_names, "all cells": source.cells}
    for slot in {chain_slot(backward, suffix) for backward in (False, True)} & set(slots):
        if slot not in slots_of(data):
            raise DataError(f"The chain in {slot} was removed after the run. Run it again.")
        known["chain"] = _get(data, slot)
    arrays = [entry["arrays"][str(number)] for number in range(len(entry["arrays"]))]
    content = Packed(entry["layout"], arrays).unpack(known)
    return content.pop("findings"), data, source, content.pop("record"), content
