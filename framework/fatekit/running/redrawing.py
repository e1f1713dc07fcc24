"""The kernels of a pipeline, as a function of data whose velocities were drawn anew."""

from collections.abc import Callable, Sequence

from anndata import AnnData

from fatekit.declare.plan import Task
from fatekit_spec import Chain, Context, needs

from .calls import call, weighted_sum


def chain_from_velocities(kernels: Sequence[Task]) -> Callable[[AnnData, Context], Chain] | None:
    """Return None if no kernel reads the velocities. The others run only on the first call."""
    if not any(map(_reads_velocities, kernels)):
        return None
    chains: dict[int, Chain] = {}

    def chain_of(adata: AnnData, context: Context) -> Chain:
        for number, kernel in enumerate(kernels):
            if number not in chains or _reads_velocities(kernel):
                chains[number] = call(kernel, adata, context=context)
        return weighted_sum(kernels, list(chains.values()))

    return chain_of


def _reads_velocities(kernel: Task) -> bool:
    return any(needs.VELOCITY.is_met(need.slots) for need in kernel.method.requires)
