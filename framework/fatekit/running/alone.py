"""One step by itself, for working in a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from anndata import AnnData

from fatekit.declare.plan import Plan, Task, default_task
from fatekit.declare.slots import Settings
from fatekit.declare.steps import Step
from fatekit.findings import Findings
from fatekit.registry import installed
from fatekit_spec import Chain, DataError, OptionError, States
from fatekit_spec.values import plain

from .calls import call
from .contexts import context
from .executor import Executor
from .inputs import Input, cluster_key_of
from .schedule import schedule
from .stages import Stages

if TYPE_CHECKING:
    from fatekit.analyses.fates import FateMap

FINDINGS = {
    "kernel": "chain",
    "estimator": "states",
    "pseudotime": "pseudotime",
    "trajectory_builder": "trajectory",
}


def run_alone(
    tasks: Sequence[Task], inputs: Sequence[Any], cluster_key: str | None, seed: int
) -> Any:
    kind, chain = tasks[0].kind, None
    if kind not in ("preprocessor", *FINDINGS):
        raise OptionError(f"A {kind} serves other steps. Put it in a Pipeline.")
    if kind == "estimator":
        chain, *inputs = inputs or [None]
        if not isinstance(chain, Chain):
            raise DataError("An estimator runs on a Chain, which a kernel's run returns.")
        inputs = inputs or [AnnData(obs=chain.cells.to_frame()[[]])]
    if len(inputs) != 1:
        raise DataError(f"A {kind} runs on one AnnData.")
    data = Input.of(inputs[0]).working_copy(cluster_key)
    if chain and not chain.cells.equals(data.obs_names):
        raise DataError("The chain has other cells than the data. Pass the data it was made from.")

    solver = default_task("solver", installed())
    plan = Plan(
        Settings(cluster_key=cluster_key, seed=seed), {kind: (*tasks,), "solver": (solver,)}
    )
    stages = Stages(plan, Executor(), context(), data, {"data": None}, found=Findings(chain=chain))
    stages.run(schedule(plan, data))
    return stages.data if kind == "preprocessor" else getattr(stages.found, FINDINGS[kind])


def fates(chain: Chain, states: States, **options: Any) -> "FateMap":
    """Return each cell's fate probabilities and priming; `options` are those of `[fates]`."""
    found: FateMap = call(Step("fates", plain(options)).task(), chain, states, context=context())
    return found


def drivers(
    adata: AnnData, fates: pd.DataFrame, *, cluster_key: str | None = None, **options: Any
) -> pd.DataFrame:
    """Correlate log-normalised genes with fates; `options` are those of `[drivers]`."""
    data = Input.of(adata).working_copy(cluster_key)
    task = Step("drivers", plain(options)).task()
    task.method.check(data)
    found: pd.DataFrame = call(
        task, data, fates.reindex(data.obs_names), context=context(cluster_key=cluster_key_of(data))
    )
    return found
