"""What a pipeline gets to know of the truth: nothing, unless it asks for a hint by name."""

from collections.abc import Callable, Iterator
from typing import Any

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec
from fatekit.pipeline import Pipeline
from fatekit.registry import Registry

HINTS = "$clusters", "$initial", "$terminal", "$tree", "$root_cell"
CLUSTERS, INITIAL, TERMINAL, TREE, _ = HINTS

INPUT_KEY = "input"
"""The obs column that tells pooled inputs apart."""


def with_stand_ins(document: dict[str, Any]) -> Any:
    """Give each hint a value of the right type, so that a pipeline can be checked without data."""
    for hint in _hints_in(document):
        if hint not in HINTS:
            raise spec.OptionError(spec.unknown("hint", hint, HINTS))
    return _filled(document, lambda hint: {hint: hint} if hint == TREE else hint)


def blinded(
    document: dict[str, Any], registry: Registry, sample: spec.Sample
) -> tuple[Pipeline, list[AnnData]]:
    """Fill in the hints, and return the inputs without any column that repeats the truth.

    The cluster labels stay if the pipeline's `cluster_key` names them, or a hint needs them.
    """
    if {INITIAL, TERMINAL, TREE} & set(_hints_in(document)):
        document = {"cluster_key": CLUSTERS} | document
    document = _filled(document, lambda hint: _answer(hint, sample))
    pipeline = Pipeline.from_dict(document, registry=registry)
    inputs = []
    plans = pipeline.plans(len(sample.inputs))
    for plan, given, truth in zip(plans, sample.inputs, sample.truth.inputs, strict=True):
        inputs.append(adata := spec.shallow_copy(given))
        hidden = {key for table in truth.by_cell().values() for key in _copies(table, given)}
        asked_for = {plan.settings.cluster_key} & set(_copies(truth.clusters, given))
        adata.obs = adata.obs.drop(columns=list(hidden - asked_for))
    return pipeline, inputs


def _hints_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _hints_in(item)
    elif isinstance(value, str) and value.startswith("$"):
        yield value


def _filled(value: Any, answer: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, answer) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, answer) for item in value]
    return answer(value) if value in HINTS else value


def _answer(hint: str, sample: spec.Sample) -> Any:
    """Return the value of a hint: a list with one for each input, where they differ."""
    pairs = zip(sample.inputs, sample.truth.inputs, strict=True)
    answers = [_answer_for(hint, adata, truth) for adata, truth in pairs]
    if not all(answers):
        raise spec.DataError(f"The pipeline asks for {hint}, which the data set does not declare.")
    return answers[0] if answers.count(answers[0]) == len(answers) else answers


def _answer_for(hint: str, adata: AnnData, truth: spec.InputTruth) -> Any:
    if hint == CLUSTERS:
        return next(_copies(truth.clusters, adata), None)
    if hint == TERMINAL:
        return list(truth.terminal)
    if hint == TREE:
        return {child: parent for parent, child in truth.transitions}
    if not truth.initial or truth.clusters is None:
        return None
    if hint == INITIAL:
        return truth.initial[0]
    time = pd.Series(0.0, adata.obs_names) if truth.time is None else truth.time.fillna(np.inf)
    return time[truth.clusters == truth.initial[0]].idxmin()


def _copies(table: pd.Series | pd.DataFrame | None, adata: AnnData) -> Iterator[str]:
    """Yield the obs columns that hold the same values as a column of the truth."""
    if isinstance(table, pd.Series):
        for key, column in adata.obs.items():
            is_labels = table.dtype == "category" and column.nunique() == table.nunique()
            values = spec.cluster_labels(adata, key) if is_labels else column
            if values.astype(object).equals(table.astype(object)):
                yield key


def pooled(sample: spec.Sample) -> spec.Sample:
    """Return the inputs as one, on the genes that all have."""
    numbers = [str(number + 1) for number in range(len(sample.inputs))]
    adata = anndata.concat(sample.inputs, label=INPUT_KEY, keys=numbers, index_unique="-")
    truths = sample.truth.inputs
    fields: dict[str, Any] = {
        name: tuple(dict.fromkeys(item for truth in truths for item in getattr(truth, name)))
        for name in ("initial", "terminal", "transitions")
    }
    for name, first in truths[0].by_cell().items():
        tables = [getattr(truth, name) for truth in truths]
        if all(table is not None for table in tables):
            whole = pd.concat(tables).set_axis(adata.obs_names)
            is_labels = isinstance(first, pd.Series) and first.dtype == "category"
            fields[name] = whole.astype("category") if is_labels else whole
    return spec.Sample((adata,), spec.Truth((spec.InputTruth(**fields),)))
