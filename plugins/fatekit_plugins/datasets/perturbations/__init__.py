"""Data sets that are made by changing another."""

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from .._source import required

Part = Literal["branch", "leaf", "inner", "root"]


class _Perturbation(spec.Dataset):
    @property
    def randomized(self) -> bool:
        return True


@attrs.frozen
class Noise(_Perturbation):
    """Add Gaussian noise to the expression of every input, as in the CAPITAL paper.

    It goes into X and the layers of counts. Values stay at least 0 if they were, and counts stay
    whole. What was computed from the expression is dropped.
    """

    name = "noise"

    sd: float = option(1.0, "The standard deviation, in the units of the values.", at_least=0)

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        from ._expression import with_noise

        source = required(source, self)
        inputs = tuple(with_noise(adata, self.sd, context.rng) for adata in source.inputs)
        return attrs.evolve(source, inputs=inputs)


@attrs.frozen
class Subsample(_Perturbation):
    """Keep a random share of the cells of every input."""

    name = "subsample"

    share: float = option(0.9, "The share of the cells to keep.", above=0, at_most=1)

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        from ._cells import with_cells

        source = required(source, self)
        sizes = [adata.n_obs for adata in source.inputs]
        return with_cells(source, [context.rng.permutation(n) < self.share * n for n in sizes])


@attrs.frozen
class Split(_Perturbation):
    """Split the cells at random into two inputs, whose clusters of the same name correspond."""

    name = "split"
    source_size = 1

    batch_effect: float = option(
        0.0,
        "The standard deviation of each gene's log fold change in the second input. Needs counts.",
        at_least=0,
    )

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        from ._cells import with_cells
        from ._expression import with_batch_effect

        source = required(source, self)
        (adata,), (truth,) = source.inputs, source.truth.inputs
        names = () if truth.clusters is None else truth.clusters.dropna().unique()
        twins = spec.Truth((truth, truth), pairs=tuple((name, name) for name in names))
        is_first = context.rng.permutation(adata.n_obs) < adata.n_obs / 2
        halves = with_cells(spec.Sample((adata, adata), twins), [is_first, ~is_first])
        first, second = halves.inputs
        if self.batch_effect:
            second = with_batch_effect(second, self.batch_effect, context.rng)
        return attrs.evolve(halves, inputs=(first, second))


@attrs.frozen
class RemoveBranch(_Perturbation):
    """Remove a branch or a cluster from the last input, and so change its tree.

    The truth must have clusters. Without transitions, a branch is just its terminal cluster.
    """

    name = "remove_branch"

    part: Part = option(
        "branch",
        "branch: a terminal cluster and those that lead only to it. leaf: a terminal cluster. "
        "inner: a cluster that is neither initial nor terminal. root: an initial cluster.",
    )
    cluster: str | None = option(None, "Which one. Omitted: a random one.")

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        from ._cells import candidates, leading_only_to, with_cells

        source = required(source, self)
        truth = source.truth.inputs[-1]
        choices = candidates(truth, self.part)
        if truth.clusters is None or not choices:
            raise spec.DataError(
                f"The truth has no {self.part} to remove. Declare clusters, initial and terminal."
            )
        chosen = self.cluster or choices[context.rng.integers(len(choices))]
        if chosen not in choices:
            raise spec.DataError(spec.unknown(self.part, chosen, choices))
        removed = leading_only_to(chosen, truth) if self.part == "branch" else {chosen}
        untouched = [None] * (len(source.inputs) - 1)
        return with_cells(source, [*untouched, ~truth.clusters.isin(removed).to_numpy()])
