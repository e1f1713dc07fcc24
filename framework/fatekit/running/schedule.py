"""Which steps run on an input and in what order, checked against it before any does."""

from collections.abc import Collection
from pathlib import Path

from anndata import AnnData

from fatekit.analyses.naming import check_names
from fatekit.analyses.roots import check_root
from fatekit.declare.plan import Plan, Task
from fatekit_spec import DataError, keys, needs

from .calls import blame
from .inputs import cluster_key_of, clusters_of


def schedule(plan: Plan, adata: AnnData, unread_layers: Collection[str] = ()) -> list[Task]:
    """Return the steps that the wanted outputs need, or say why this input cannot give them."""
    tasks = _without_idle_preprocessors(_in_order(plan))
    present = needs.slots_of(adata) | {f"layers/{name}" for name in unread_layers}
    try:
        tasks = with_needs_met(tasks, present)
    except DataError as error:
        if not _maps_fates_only_for_root(plan):
            raise
        # If the tree's own needs are not met either, that is the error to show.
        with_needs_met([t for t in tasks if t.kind not in ("kernel", "estimator")], present)
        raise DataError(
            "Nothing in the data gives the trajectory a direction. Set trajectory_builder.root "
            f"to a cluster, a cell or a marker gene. (Velocities would give one. {error})"
        ) from None
    for task in tasks:
        with blame(task):
            check_files(task)
            task.method.check(adata)
    _check_slot_keys(plan, tasks, adata)
    return tasks


def root_for(task: Task, plan: Plan) -> str | None:
    """Return the root given to this slot or, failing that, to the other that takes one."""
    rooted = [task, *plan.all("pseudotime"), *plan.all("trajectory_builder")]
    return next((other.keys.root for other in rooted if other.keys.root), None)


def check_files(task: Task) -> None:
    for file in task.method.files:
        if not Path(file).is_file():
            raise DataError(f"The {task.label} reads {file}, which is not a file. Check the path.")


def _lacks_root(task: Task, plan: Plan) -> bool:
    return bool(task.method.needs_root) and root_for(task, plan) is None


def _maps_fates_only_for_root(plan: Plan) -> bool:
    builder = plan.get("trajectory_builder")
    is_wanted = plan.get("fates") or builder is None or builder.method.needs_fates
    return bool(builder and not is_wanted and plan.get("estimator") and _lacks_root(builder, plan))


def _in_order(plan: Plan) -> list[Task]:
    builders, times = plan.all("trajectory_builder"), plan.all("pseudotime")
    rootless = [task for task in (*times, *builders) if _lacks_root(task, plan)]
    wanting_fates = [task for task in builders if task.method.needs_fates]
    if not plan.get("estimator"):
        for task in wanting_fates:
            raise DataError(f"The {task.label} builds on fates. Add a kernel and an estimator.")
        for task in rootless:
            raise DataError(
                f"The {task.label} needs a direction. Set {task.kind}.root to a cluster, a cell "
                "or a marker gene, or add a kernel and an estimator to find the initial state."
            )

    fate_mapping: list[Task] = []
    if not builders or rootless or wanting_fates or plan.get("fates"):
        fate_mapping += [task for task in plan.all("kernel") if task.keys.weight]
        fate_mapping += [*plan.all("estimator"), *plan.all("fates"), *plan.all("drivers")]
    if wanting_fates and not plan.get("fates"):
        from fatekit.analyses.fates import Fates

        fate_mapping.append(Task("fates", Fates()))
    early, late = ([], times) if any(task in rootless for task in times) else (times, [])
    analyses = [*plan.all("trends"), *plan.all("uncertainty"), *plan.all("compare")]
    return [*plan.all("preprocessor"), *early, *fate_mapping, *late, *analyses, *builders]


def _without_idle_preprocessors(tasks: list[Task]) -> list[Task]:
    required: set[str] = set()
    kept = []
    for task in reversed(tasks):
        if not _is_on_demand(task) or required.intersection(task.method.provides):
            kept.append(task)
            required.update(slot for need in task.method.requires for slot in need.slots)
    return kept[::-1]


def _is_on_demand(task: Task) -> bool:
    return task.kind == "preprocessor" and task.keys.on_demand


def with_needs_met(tasks: list[Task], slots: Collection[str]) -> list[Task]:
    """Drop the on-demand steps that cannot run, and refuse if any other cannot."""
    present = set(slots)
    obstacles: dict[str, str] = {}
    kept = []
    for task in tasks:
        reasons = [
            next((obstacles[slot] for slot in need.slots if slot in obstacles), None)
            or f"The {task.label} cannot run. {need.explain(present)}"
            for need in task.method.requires
            if not need.is_met(present)
        ]
        if not reasons:
            kept.append(task)
            present.update(_provided_by(task))
        elif _is_on_demand(task):
            obstacles.update(dict.fromkeys(task.method.provides, reasons[0]))
        else:
            raise DataError("\n".join(dict.fromkeys(reasons)))
    return kept


def _provided_by(task: Task) -> tuple[str, ...]:
    if task.kind == "pseudotime":
        return (f"obs/{keys.PSEUDOTIME}",)
    return task.method.provides if task.kind == "preprocessor" else ()


def _check_slot_keys(plan: Plan, tasks: list[Task], adata: AnnData) -> None:
    """Clusters that are yet to be computed are numbered, so other names can be refused now."""
    may_cluster = plan.settings.cluster_key is None and any(
        needs.CLUSTERS.is_met(_provided_by(task)) for task in tasks
    )
    for task in tasks:
        if task.kind == "estimator":
            check_names(task.keys, adata.obs_names, None if may_cluster else clusters_of(adata))
        elif (root := getattr(task.keys, "root", None)) and not (may_cluster and root.isdigit()):
            check_root(root, adata, cluster_key_of(adata))
