"""A methods paragraph, from the record of what ran."""

import textwrap
from typing import Any

import attrs
import tomlkit

from fatekit.declare.slots import PLUGIN_SLOTS, analysis_class
from fatekit.registry import installed
from fatekit.running.record import Record

from .blocks import listing

_SENTENCES = {
    "preprocessor": "The data were prepared with the steps {}, which keep what the input has.",
    "kernel": "Transition probabilities between cells came from the kernels {}.",
    "estimator": "Macrostates and their roles were found with {}.",
    "fates": "Fate probabilities are the absorption probabilities of the chain{}.",
    "drivers": "Genes were ranked by their Pearson correlation with each fate, and p-values "
    "adjusted by the Benjamini-Hochberg method{}.",
    "pseudotime": "Pseudotime came from {}.",
    "trend_fitter": "Trends were fitted along it with {}.",
    "uncertainty": "Intervals and support came from random halves of the cells{}.",
    "compare": "Conditions were compared by t tests on the means of their samples, with HC2 "
    "standard errors and Bell-McCaffrey degrees of freedom{}.",
    "trajectory_builder": "Trajectory trees were built with {}.",
    "aligner": "The data sets were aligned with {}.",
    "alignment": "Genes and matches were then scored{}.",
}
_RUN_WITHIN = {"trend_fitter": "trends", "aligner": "alignment"}
"""Plugins that the record lists only as part of an analysis."""

_LONGEST_VALUE = 80


def paragraph(record: Record) -> str:
    """Say what ran, and with which options other than the defaults."""
    ran = {(step.kind, step.name) for step in record.steps if not step.idle}
    kinds = {kind for kind, _ in ran}
    sentences = [f"We used fatekit {record.versions['fatekit']} with the seed {record.seed}."]
    for kind, sentence in _SENTENCES.items():
        if _RUN_WITHIN.get(kind, kind) in kinds:
            slot = record.pipeline.get(kind, {})
            tables = slot if isinstance(slot, list) else [slot]
            if kind == "preprocessor":  # Some run only on demand.
                tables = [table for table in tables if (kind, _name(table)) in ran]
            sentences.append(sentence.format(listing(_with_options(kind, t) for t in tables)))
    return " ".join([*sentences, "All other options had their default values."])


def pipeline_file(record: Record) -> str:
    return tomlkit.dumps(record.pipeline)


def _name(table: dict[str, Any]) -> str:
    return str(table.get("use", "")).rpartition(":")[2]


def _with_options(kind: str, table: dict[str, Any]) -> str:
    """Spell a step as `name (what it does; option = value)`.

    A plugin that is no longer installed has no summary and no defaults, so all options are listed.
    """
    if kind in PLUGIN_SLOTS:
        entries = installed().matching(kind, _name(table))[:1]
        classes = [PLUGIN_SLOTS[kind].keys, *(entry.cls for entry in entries)]
    else:
        entries, classes = [], [analysis_class(kind)]
    defaults = {
        field.name: list(field.default) if isinstance(field.default, tuple) else field.default
        for cls in classes
        for field in attrs.fields(cls)
    }
    details = [entry.summary.rstrip(".") for entry in entries if kind != "preprocessor"]
    details += [
        f"{key} = {textwrap.shorten(str(value), _LONGEST_VALUE, placeholder=' …')}"
        for key, value in table.items()
        if value != defaults.get(key) and value not in ([], {}) and key not in ("use", "on_demand")
    ]
    return _name(table) + (f" ({'; '.join(details)})" if details else "")
