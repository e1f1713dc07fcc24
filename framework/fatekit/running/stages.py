"""The steps on one data set, each given what the earlier ones found."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

from fatekit.analyses.agreement import disagreements
from fatekit.analyses.naming import StateEditor
from fatekit.analyses.roots import root_cells
from fatekit.declare.plan import Plan, Task
from fatekit.findings import Findings
from fatekit_spec import Array, Chain, Context, DataError, Observations, States, keys, shallow_copy
from fatekit_spec.codec import parts_of
from fatekit_spec.needs import slots_of
from fatekit_spec.values import values_of

from .calls import call, weighted_sum
from .executor import Executor, identity
from .inputs import cluster_key_of, clusters_of
from .redrawing import chain_from_velocities
from .schedule import root_for, with_needs_met


@attrs.define
class Stages:
    plan: Plan
    executor: Executor
    context: Context
    data: AnnData
    keys: dict[str, Any]
    """For `data` and each finding, what identifies its content."""

    number: int | None = None
    found: Findings = attrs.Factory(Findings)

    def run(self, tasks: Sequence[Task]) -> None:
        for kind, group in groupby(tasks, lambda task: task.kind):
            getattr(self, f"_{kind}")(*group)

    def _step(
        self, task: Task, compute: Callable[[Context], Any], *depends_on: Any
    ) -> tuple[Any, str]:
        # An earlier step may not have kept its promise.
        with_needs_met([task], slots_of(self.data))
        return self.executor.run(
            task,
            compute,
            context=attrs.evolve(self.context, cluster_key=cluster_key_of(self.data)),
            seed=self.plan.settings.seed,
            depends_on=[self.keys["data"], identity(self.plan["solver"]), *depends_on],
            known=parts_of(self.data),
            number=self.number,
        )

    def _call(self, task: Task, *arguments: Any, after: Sequence[Any] = ()) -> tuple[Any, str]:
        return self._step(task, lambda context: call(task, *arguments, context=context), *after)

    def _keep(self, **findings: Any) -> None:
        self.found = attrs.evolve(self.found, **findings)

    def _keys_of(self, *findings: str) -> list[Any]:
        return [self.keys.get(name) for name in findings]

    def _warn(self, caution: str) -> None:
        self.executor.warn(caution, self.number)

    def _preprocessor(self, *tasks: Task) -> None:
        for task in tasks:
            # A copy, so that a careless plugin cannot spoil a step that is kept for reuse.
            prepared, self.keys["data"] = self._call(task, shallow_copy(self.data))
            if _is_unchanged(prepared, self.data):
                self.executor.mark_last_idle()
            self.data = prepared
            if chosen := self.plan.settings.cluster_key:
                self.data.uns[keys.CLUSTER_KEY] = chosen

    def _kernel(self, *tasks: Task) -> None:
        chain, self.keys["chain"] = self._chain(tasks)
        self._keep(chain=chain)

    def _chain(self, tasks: Sequence[Task]) -> tuple[Chain, Any]:
        after = self._keys_of("pseudotime")
        chains, sums = zip(*(self._call(t, self.data, after=after) for t in tasks), strict=True)
        if len(tasks) > 1:
            by_name = {task.name: chain for task, chain in zip(tasks, chains, strict=True)}
            for caution in disagreements(by_name, self.data):
                self._warn(caution)
        return weighted_sum(tasks, chains), [sums, [task.keys.weight for task in tasks]]

    def _estimator(self, task: Task) -> None:
        chain = self.found.chain
        assert chain is not None
        states, key = self._call(task, chain, after=self._keys_of("chain"))
        context = attrs.evolve(self.context, warn=self._warn)
        editor = StateEditor(states, chain, clusters_of(self.data), context)
        if task.keys.initial_from_backward:
            editor.start_at_ends_of(self._backward_states(task))
        self._keep(states=editor.apply(task.keys))
        self.keys["states"] = [key, values_of(task.keys)]

    def _backward_states(self, estimator: Task) -> States:
        kernels = [task for task in self.plan.all("kernel") if task.keys.weight]
        if not any(hasattr(task.method, "backward") for task in kernels):
            raise DataError("initial_from_backward needs a kernel with the option 'backward'.")
        chain, key = self._chain([_reversed(task) for task in kernels])
        # A number of states that suits the many ends does not suit the few beginnings.
        by_default = attrs.evolve(estimator, method=type(estimator.method)())
        states: States = self._call(by_default, chain, after=[key])[0]
        return states

    def _fates(self, task: Task) -> None:
        states = self.found.states
        assert states is not None
        if not (states.terminal or task.method.towards):
            self._warn("No state is terminal, so there are no fates. Set estimator.terminal.")
            return
        after = self._keys_of("states")
        fates, self.keys["fates"] = self._call(task, self.found.chain, states, after=after)
        self._keep(
            fates=fates.probabilities,
            priming=fates.priming,
            absorption_times=fates.absorption_times,
        )

    def _drivers(self, task: Task) -> None:
        if self.found.fates is not None:
            after = self._keys_of("fates")
            drivers, self.keys["drivers"] = self._call(
                task, self.data, self.found.fates, after=after
            )
            self._keep(drivers=drivers)

    def _roots(self, task: Task) -> Array:
        """Return the cells where the process starts; none if that is unknown or not needed."""
        if not task.method.needs_root:
            return np.empty(0, int)
        if root := root_for(task, self.plan):
            return root_cells(root, self.data, cluster_key_of(self.data))
        states, chain = self.found.states, self.found.chain
        assert states is not None
        assert chain is not None
        return states.positions(*(states.terminal if chain.backward else states.initial)[:1])

    def _pseudotime(self, task: Task) -> None:
        roots = self._roots(task)
        if task.method.needs_root and len(roots) in (0, self.data.n_obs):
            cause = "The root holds every cell" if len(roots) else "No state is initial"
            self._warn(f"{cause}, so there is no pseudotime. Set pseudotime.root to the start.")
            return
        times, self.keys["pseudotime"] = self._call(task, self.data, roots, after=[roots])
        self._keep(pseudotime=times)
        self.data = shallow_copy(self.data)
        self.data.obs[keys.PSEUDOTIME] = times

    def _trends(self, task: Task) -> None:
        found, fitter = self.found, self.plan["trend_fitter"]
        if found.pseudotime is None or (found.states is not None and found.fates is None):
            return
        after = self._keys_of("states", "fates", "pseudotime", "drivers")
        fit_all = partial(self._fit_trends, task)
        trends, self.keys["trends"] = self._step(task, fit_all, identity(fitter), *after)
        self._keep(trends=trends)
        self.executor.tasks.append(fitter)

    def _fit_trends(self, task: Task, context: Context, cells: Array | bool = True) -> Any:
        """Run the analysis `task`. Its curves follow the cells where `cells` is true."""
        found, quiet = self.found, attrs.evolve(context, progress=lambda _: None)

        def fit(observations: Observations) -> Any:
            own = attrs.evolve(observations, time=np.where(cells, observations.time, np.nan))
            return call(self.plan["trend_fitter"], own, context=quiet)

        findings = (found.states, found.fates, found.pseudotime, found.drivers)
        return call(task, fit, self.data, *findings, context=context)

    def _uncertainty(self, task: Task) -> None:
        from fatekit.analyses.uncertainty import Steps

        if self.found.fates is None:
            return
        kernels = [kernel for kernel in self.plan.all("kernel") if kernel.keys.weight]
        drivers = self.plan.get("drivers")
        steps = Steps(
            kernel=chain_from_velocities(kernels),
            estimator=lambda chain, context: call(self.plan["estimator"], chain, context=context),
            drivers=drivers.method if drivers else None,
        )
        after = self._keys_of("fates", "drivers")
        self._keep(uncertainty=self._call(task, steps, self.data, self.found, after=after)[0])

    def _compare(self, task: Task) -> None:
        if self.found.fates is None:
            return
        preprocessors = (step.method for step in self.plan.all("preprocessor"))
        corrected = [key for step in preprocessors if (key := getattr(step, "batch_key", None))]

        def compare(context: Context) -> Any:
            fit = None
            if self.found.trends:
                trends = self.plan["trends"]
                curves = attrs.evolve(trends.method, test=False, cluster=False)
                fit = partial(self._fit_trends, attrs.evolve(trends, method=curves), context)
            return call(task, self.data, self.found, fit, corrected, context=context)

        after = self._keys_of("fates", "pseudotime", "trends")
        self._keep(comparison=self._step(task, compare, corrected, *after)[0])

    def _trajectory_builder(self, task: Task) -> None:
        roots = self._roots(task)
        if task.method.needs_root and not len(roots):
            raise DataError(
                "The chain has no initial state, so nothing gives the trajectory a direction. "
                "Set trajectory_builder.root to a cluster, a cell or a marker gene."
            )
        if timer := self.plan.get("pseudotime"):
            self.context = attrs.evolve(self.context, pseudotime=timer.method)
        after = [roots, *self._keys_of("states", "fates", "pseudotime")]
        trajectory, self.keys["trajectory"] = self._call(
            task, self.data, roots, self.found.states, self.found.fates, after=after
        )
        self._keep(trajectory=trajectory)


def _is_unchanged(prepared: AnnData, given: AnnData) -> bool:
    before = parts_of(given)
    is_shared = (
        part is before.get(slot) or isinstance(part, str | pd.Index)
        for slot, part in parts_of(prepared).items()
    )
    return all(is_shared) and prepared.obs.equals(given.obs) and prepared.var.equals(given.var)


def _reversed(task: Task) -> Task:
    if not hasattr(task.method, "backward"):
        return task
    return attrs.evolve(task, method=attrs.evolve(task.method, backward=not task.method.backward))
