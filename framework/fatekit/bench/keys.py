"""The keys of a suite file that belong to the harness, and not to a plugin or a pipeline."""

from collections.abc import Mapping
from typing import Any

import attrs

from fatekit.declare.faults import Place
from fatekit.declare.plan import Binder
from fatekit_spec import option
from fatekit_spec.values import options_of


@attrs.frozen
class Settings:
    description: str = option("", "What the suite finds out; it opens the report.")
    seeds: int = option(1, "How often each run is repeated.", at_least=1, at_most=10_000)
    max_seconds: float = option(3600.0, "The longest that a run may take.", above=0)
    max_memory: float = option(16.0, "The most memory that a run may hold, in GiB.", above=0)
    threads: int = option(1, "The threads of each run.", at_least=1)


@attrs.frozen
class DatasetKeys:
    path: str | None = option(None, "The file that this one is made from.")
    annotations: str | None = option(None, "A table of cell annotations to join to the file.")
    merge: str | None = option(None, "A second file of the same cells, such as a loom.")
    seeds: int | None = option(None, "In place of the suite's.", at_least=1, at_most=10_000)
    run: bool = option(True, "False for one that is only the source of others.")
    compare_with_source: bool = option(False, "Score stability against the run on the source.")


@attrs.frozen
class PipelineKeys:
    datasets: tuple[str, ...] | None = option(None, "The data sets to run on. Omitted: all.")
    pooled: bool = option(False, "Join the inputs into one, told apart by obs input.")
    keep_terminal: bool = option(False, "Take the terminal cells from the baseline run.")


@attrs.frozen
class MetricKeys:
    label: str | None = option(None, "The name of its column. Omitted: the metric's.")
    ranked: bool = option(True, "Whether it counts on the leaderboard.")
    tolerance: float = option(0.01, "Scores that differ by no more than this tie.", at_least=0)


def split_off(cls: type, table: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keys of a table that are options of `cls`, and the others."""
    own = {key: value for key, value in table.items() if key in options_of(cls)}
    return own, {key: value for key, value in table.items() if key not in own}


def configured(
    binder: Binder,
    classes: list[type],
    table: dict[str, Any],
    place: Place,
    also_valid: list[str] | None = None,
) -> list[Any] | None:
    """Return an instance of each class, or None after noting every fault of the table."""
    instances = binder.configure(classes, table, place, also_valid)
    while binder.list_lengths:
        listed, _ = binder.list_lengths.popitem()
        binder.fault(listed, "This takes one value. A list of values to try goes under grid.")
        instances = None
    return instances
