"""The options of the simulator."""

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

Topology = Literal["branching", "star", "linear", "cyclic", "disconnected"]

FATES = ("Alpha", "Beta", "Gamma", "Delta", "Epsilon", "Zeta", "Eta", "Theta", "Iota", "Kappa")


@attrs.frozen
class Simulated(spec.Dataset):
    """Simulated differentiation with splicing kinetics, and known fates, time and tree.

    Cells commit gradually: each follows a random walk over fate probabilities, which set the
    transcription of the lineages' genes. Unspliced and spliced RNA follow with each gene's own
    rates, and are counted with overdispersion. The clusters are Progenitor, precursors such as
    Pre-Beta-Gamma, and for each fate an early and a mature one, such as Early Alpha and Alpha.
    """

    name = "simulated"

    topology: Topology = option(
        "branching",
        "branching: nested splits in two. star: all fates split at once. linear: one fate. "
        "cyclic: the progenitors come from a cell cycle. disconnected: two unrelated trees.",
    )
    n_cells: int = option(1500, "Cells in each sample.", at_least=10)
    n_genes: int = option(300, "Genes.", at_least=50)
    n_fates: int | None = option(
        None,
        "Fates. Omitted: as many as there are shares, or else 3 (1 if linear).",
        at_least=1,
        at_most=len(FATES),
    )
    shares: tuple[float, ...] | None = option(
        None, "How common each fate is; [49, 49, 2] has a rare one. Omitted: equal.", above=0
    )
    depth: float = option(5.0, "The mean spliced count of a gene that is on.", above=0)
    dispersion: float = option(0.15, "Counts have variance mean + dispersion · mean².", above=0)
    replicates: int = option(1, "Samples in each condition, told apart by obs sample.", at_least=1)
    treated_shares: tuple[float, ...] | None = option(
        None,
        "Adds a second condition with these shares; obs condition is control or treated. "
        "The control's shares give an experiment with no effect.",
        above=0,
    )
    sample_noise: float = option(
        0.15,
        "With several samples, the standard deviation between them of each fate's log share, "
        "and of the log pace of development.",
        at_least=0,
    )
    batch_effect: float = option(
        0.0,
        "The standard deviation of each gene's log fold change between two batches. "
        "Replicates alternate between them, in obs batch.",
        at_least=0,
    )

    def __attrs_post_init__(self) -> None:
        count = len(self.fates)
        for name, shares in (("shares", self.shares), ("treated_shares", self.treated_shares)):
            if shares is not None and len(shares) != count:
                raise spec.OptionError(
                    f"{name} has {len(shares)} numbers for {count} fates. "
                    f"Give one for each fate; there can be {len(FATES)} fates at most."
                )
        if self.topology == "linear" and count > 1:
            raise spec.OptionError(f"The topology 'linear' has one fate, not {count}.")
        if self.topology == "disconnected" and count < 2:
            raise spec.OptionError("The topology 'disconnected' needs at least two fates.")
        if self.batch_effect and self.replicates < 2:
            raise spec.OptionError("batch_effect needs at least two replicates, one a batch.")

    @property
    def fates(self) -> tuple[str, ...]:
        """The names of the terminal clusters."""
        usual = 1 if self.topology == "linear" else 3
        return FATES[: self.n_fates or len(self.shares or self.treated_shares or ()) or usual]

    @property
    def randomized(self) -> bool:
        return True

    def run(self, source: spec.Sample | None, context: spec.Context) -> spec.Sample:
        from ._experiment import simulate

        return simulate(self, context.rng)
