"""The slots of a pipeline, and the keys that belong to a slot and not to its plugin."""

import pkgutil
from typing import Any

import attrs

from fatekit_spec import option


@attrs.frozen
class Settings:
    """The keys at the top of a pipeline."""

    cluster_key: str | None = option(
        None,
        "The obs column with clusters or cell types; states are named after them. "
        "Omitted: `clusters`, `leiden` or `louvain`, if the input has one.",
    )
    seed: int = option(0, "Every random choice derives from this.", at_least=0)


@attrs.frozen
class NoKeys:
    """A slot with nothing but `use`."""


@attrs.frozen
class PreprocessorKeys:
    on_demand: bool = option(False, "Run only if a later step requires what this one provides.")


@attrs.frozen
class KernelKeys:
    weight: float = option(1.0, "Share in the sum; weights are scaled to add up to 1.", at_least=0)


@attrs.frozen
class RootKeys:
    root: str | None = option(
        None, "A cluster, a cell or a marker gene. Omitted: the estimator's initial state."
    )


@attrs.frozen
class StateKeys:
    """Applied in the order `declare`, `merge`, `rename`, and then the roles."""

    terminal: tuple[str, ...] | None = option(
        None, "The terminal states, each a state or a cluster. Omitted: predicted."
    )
    add_terminal: tuple[str, ...] = option((), "Terminal states beside the predicted ones.")
    initial: tuple[str, ...] | None = option(
        None, "The initial states, each a state or a cluster. Omitted: predicted."
    )
    initial_from_backward: bool = option(
        False, "Take the initial states from the ends of the backward chain."
    )
    declare: dict[str, tuple[str, ...]] | None = option(
        None, "New states: a name for each, and its cells."
    )
    merge: dict[str, tuple[str, ...]] | None = option(
        None, "Merged states: a name for each, and the states that it replaces."
    )
    rename: dict[str, str] | None = option(None, "A new name for each old one.")


@attrs.frozen
class PluginSlot:
    keys: type = NoKeys
    is_list: bool = False


PLUGIN_SLOTS = {
    "preprocessor": PluginSlot(PreprocessorKeys, is_list=True),
    "kernel": PluginSlot(KernelKeys, is_list=True),
    "estimator": PluginSlot(StateKeys),
    "solver": PluginSlot(),
    "pseudotime": PluginSlot(RootKeys),
    "trend_fitter": PluginSlot(),
    "trajectory_builder": PluginSlot(RootKeys),
    "aligner": PluginSlot(is_list=True),
}

# Named and not imported, so that a pipeline pays only for the analyses that it uses.
ANALYSES = {
    "fates": "fatekit.analyses.fates:Fates",
    "drivers": "fatekit.analyses.drivers:Drivers",
    "trends": "fatekit.analyses.trends:TrendAnalysis",
    "uncertainty": "fatekit.analyses.uncertainty:Uncertainty",
    "compare": "fatekit.analyses.compare:Compare",
    "alignment": "fatekit.analyses.alignment:AlignmentAnalysis",
}

SETTINGS = tuple(attrs.fields_dict(Settings))

KEYS = (*SETTINGS, *PLUGIN_SLOTS, *ANALYSES)
"""Everything that the top of a pipeline may hold."""

PREREQUISITES = {
    "estimator": "kernel",
    "fates": "estimator",
    "drivers": "estimator",
    "trends": "trend_fitter",
    "uncertainty": "estimator",
    "compare": "estimator",
    "alignment": "aligner",
}
"""The slot that must be filled for another to make sense."""

SHARED_BY_INPUTS = ("solver", "aligner", "alignment")


def analysis_class(table: str) -> Any:
    return pkgutil.resolve_name(ANALYSES[table])
