"""A whole run: check every input, run the steps on each, then align them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import attrs

import fatekit_spec as spec
from fatekit.declare.plan import Plan, Task, default_task
from fatekit.memory import require_room
from fatekit.pipeline import Pipeline
from fatekit.results import MultiResult, Result
from fatekit.storage.annotate import EXPRESSION
from fatekit_spec import Context, DataError

from .cache import Cache, Memory, Store
from .calls import blame, call
from .contexts import context as new_context
from .executor import Executor, Watcher, identity, log_steps
from .inputs import Input, cluster_key_of
from .record import Record
from .schedule import check_files, schedule
from .stages import Stages
from .versions import versions


def run(
    pipeline: Pipeline,
    inputs: Sequence[Input],
    *,
    cache: bool | Store = False,
    earlier: Memory | None = None,
    watcher: Watcher = log_steps,
) -> Result | MultiResult:
    """Run `pipeline`, reusing the steps in the `cache` and those of an `earlier` run."""
    plans = pipeline.plans(len(inputs))
    inputs = [_with_used_layers(given, plan) for given, plan in zip(inputs, plans, strict=True)]
    lasting = [Cache()] if cache is True else [cache] if cache else []
    if earlier:
        memory = Memory(earlier.inputs, dict(earlier.values))
    else:  # within one process an input is known by its place, which spares reading it all
        memory = Memory([given.digest if lasting else str(i) for i, given in enumerate(inputs)])
    executor = Executor([memory, *lasting], watcher)
    timer = default_task("pseudotime", pipeline.registry)
    context = new_context(solver=plans[0]["solver"].method, pseudotime=timer.method)

    all_stages, schedules = [], []
    for position, (plan, given) in enumerate(zip(plans, inputs, strict=True)):
        number = position + 1 if len(inputs) > 1 else None
        try:
            data = given.working_copy(plan.settings.cluster_key)
            schedules.append(schedule(plan, data, given.unread_layers))
        except DataError as error:
            raise DataError(f"Input {number}: {error}") if number else error from None
        key = [memory.inputs[position], sorted(given.unread_layers), plan.settings.cluster_key]
        all_stages.append(Stages(plan, executor, context, data, {"data": key}, number))
    for task in plans[0].all("alignment"):
        for checked in (task, *plans[0].all("aligner")):
            check_files(checked)
        with blame(task):
            task.method.check_inputs([stages.data for stages in all_stages])

    footprints = (
        task.method.footprint(stages.data)
        for stages, tasks in zip(all_stages, schedules, strict=True)
        for task in tasks
    )
    require_room(spec.Footprint.in_turn(footprints).peak, "This run")

    for stages, tasks in zip(all_stages, schedules, strict=True):
        stages.run(tasks)
    alignment = _align(plans[0], all_stages, context) if plans[0].get("alignment") else None
    memory.keep_only(executor.keys)

    used = [*executor.tasks, plans[0]["solver"]]
    record = Record(
        pipeline=pipeline.resolved(),
        seed=plans[0].settings.seed,
        versions=versions(used),
        steps=executor.steps,
        notes=executor.notes,
        citations=list(dict.fromkeys(text for task in used for text in task.method.citations)),
    )
    results = [
        Result.of(stages.found, stages.data, given, record, (pipeline, memory))
        for stages, given in zip(all_stages, inputs, strict=True)
    ]
    return results[0] if len(results) == 1 else MultiResult.of(results, alignment)


def _with_used_layers(given: Input, plan: Plan) -> Input:
    if not (offered := given.unread_layers):
        return given
    # A result of an earlier run is about to be replaced, and must not be copied back.
    used = {name for name in offered if name.startswith(EXPRESSION)}
    for task in chain.from_iterable(plan.tasks.values()):
        with blame(task):
            used |= task.method.layers_used(given.adata, offered) & offered
    return given.with_layers(used)


def _align(plan: Plan, all_stages: Sequence[Stages], context: Context) -> Any:
    task, aligners, executor = plan["alignment"], plan.all("aligner"), all_stages[0].executor
    timers: Sequence[Task] = plan.all("pseudotime")
    datasets = [
        (stages.data, stages.found.trajectory or spec.Trajectory.single(stages.data.obs_names))
        for stages in all_stages
    ]

    def align_all(context: Context) -> Any:
        def align(first: spec.Side, second: spec.Side, *, first_only: bool = False) -> Any:
            alignment = None
            for aligner in aligners[:1] if first_only else aligners:
                alignment = call(aligner, first, second, alignment, context=quiet)
            return alignment

        quiet = attrs.evolve(context, progress=lambda _: None)
        return call(task, align, datasets, context=context)

    alignment, _ = executor.run(
        task,
        align_all,
        context=attrs.evolve(
            context,
            pseudotime=timers[0].method if timers else context.pseudotime,
            cluster_key=cluster_key_of(all_stages[0].data),
        ),
        seed=plan.settings.seed,
        depends_on=[
            *(stages.keys for stages in all_stages),
            *map(identity, (*aligners, *timers, plan["solver"])),
        ],
        known={f"cells {i}": stages.data.obs_names for i, stages in enumerate(all_stages)},
    )
    executor.tasks += aligners
    return alignment
