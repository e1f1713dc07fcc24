"""A methods paragraph, from the record of what ran."""

from typing import Any

import tomlkit

from fatekit.running.record import Record

from .blocks import listing

_SENTENCES = {
    "preprocessor": "The data were prepared with the steps {}, which keep what the input has.",
    "kernel": "Transition probabilities between cells were computed from {}.",
    "estimator": "Macrostates and their roles were found with {}.",
    "fates": "Fate probabilities are the absorption probabilities of the chain{}.",
    "drivers": "Genes were ranked by their Pearson correlation with each fate, and p-values "
    "adjusted by the Benjamini-Hochberg method{}.",
    "pseudotime": "Pseudotime came from {}.",
    "trend_fitter": "Trends were fitted along it with {}.",
    "trajectory_builder": "Trajectory trees were built with {}.",
    "aligner": "The data sets were aligned with {}.",
    "alignment": "Genes and matches were then scored{}.",
}
_RUN_WITHIN = {"trend_fitter": "trends", "aligner": "alignment"}
"""Plugins that the record lists only as part of an analysis."""

_LONGEST_VALUE = 80


def paragraph(record: Record) -> str:
    """Say what ran, and with which options."""
    ran = {(step.kind, step.name) for step in record.steps}
    kinds = {kind for kind, _ in ran}
    sentences = [f"We used fatekit {record.versions['fatekit']} with the seed {record.seed}."]
    for kind, sentence in _SENTENCES.items():
        if _RUN_WITHIN.get(kind, kind) in kinds:
            slot = record.pipeline.get(kind, {})
            tables = slot if isinstance(slot, list) else [slot]
            if kind == "preprocessor":  # Some run only on demand.
                tables = [table for table in tables if (kind, _name(table)) in ran]
            sentences.append(sentence.format(listing(map(_with_options, tables))))
    return " ".join(sentences)


def pipeline_file(record: Record) -> str:
    return tomlkit.dumps(record.pipeline)


def _name(table: dict[str, Any]) -> str:
    return str(table.get("use", "")).rpartition(":")[2]


def _with_options(table: dict[str, Any]) -> str:
    """Spell a step as `name (option value, ...)`, without options that are off or empty."""
    options = [
        key if value is True else f"{key} = {value}"
        for key, value in table.items()
        if key not in ("use", "on_demand")
        and value is not False
        and value not in ([], {}, None)
        and len(str(value)) <= _LONGEST_VALUE
    ]
    return _name(table) + (f" ({', '.join(options)})" if options else "")
