"""Genes: when each is transcribed, and how its RNA is spliced and degraded."""

from collections.abc import Iterable

import numpy as np

from fatekit_spec import Array

from ._lineage import CYCLE, MATURITY, PRIMING, Branch, Lineage

STEP = 0.025
HISTORY = STEP * np.arange(-24, 1)
"""The moments before its capture at which a cell is simulated. Older RNA has decayed."""

RAMP = 0.12
"""The time that transcription takes to switch on or off."""

LEAK = 0.02
"""Transcription of a gene that is off, relative to one that is on."""

ROOT_WEIGHT = 3.5
"""Progenitors express more genes than their descendants, which is what CytoTRACE assumes."""


def splice(
    transcription: Iterable[Array], splicing: Array, degradation: Array, step: float
) -> tuple[Array, Array]:
    """Solve du/dt = α - βu and ds/dt = βu - γs, and return the last u and s.

    The first α sets a steady state; each later one holds for one `step`, solved exactly.
    """
    rates = iter(transcription)
    rate = next(rates)
    unspliced, spliced = rate / splicing, rate / degradation
    unspliced_left, spliced_left = np.exp(-splicing * step), np.exp(-degradation * step)
    passed_on = splicing * (unspliced_left - spliced_left) / (degradation - splicing)
    for rate in rates:
        steady_unspliced, steady_spliced = rate / splicing, rate / degradation
        excess = unspliced - steady_unspliced
        spliced = steady_spliced + (spliced - steady_spliced) * spliced_left + excess * passed_on
        unspliced = steady_unspliced + excess * unspliced_left
    return unspliced, spliced


def _windows(branch: Branch, start: float, count: int, rng: np.random.Generator) -> Array:
    """Return the times at which a branch's genes switch on (row 0) and off (row 1)."""
    is_pulse = rng.random(count) < 0.25
    length = rng.uniform(0.25, 0.45, count)
    if branch.parent is None:
        on = np.where(is_pulse, rng.uniform(0, 0.2, count), -np.inf)
        off = np.where(is_pulse, on + length, rng.uniform(0.1, MATURITY, count))
    elif branch.is_leaf:
        on = rng.uniform(start - PRIMING, MATURITY, count)
        off = np.where(is_pulse & (on + length < MATURITY), on + length, np.inf)
    else:
        on = rng.uniform(start - PRIMING, start + 0.1, count)
        off = on + length
    return np.array([on, off])


class Genome:
    """Genes in the order: those of each branch, the cell cycle's, and housekeeping ones."""

    def __init__(self, lineage: Lineage, count: int, rng: np.random.Generator) -> None:
        weights = np.r_[np.where(lineage.is_root, ROOT_WEIGHT, 1), 2.0 * lineage.cycles, 1]
        sizes = np.diff(np.round(weights.cumsum() / weights.sum() * count), prepend=0).astype(int)
        programmes = [branch.name.replace(" ", "") for branch in lineage.branches]
        self.names = [
            f"{programme}-{number + 1}"
            for programme, size in zip([*programmes, "Cycle", "Housekeeping"], sizes, strict=True)
            for number in range(size)
        ]
        windows = [
            _windows(branch, start, size, rng)
            for branch, start, size in zip(
                lineage.branches, lineage.starts, sizes[:-2], strict=True
            )
        ]
        self.on, self.off = np.hstack(windows).astype(np.float32)
        self.serves = np.repeat(lineage.leads_to.T, sizes[:-2], axis=1).astype(np.float32)
        self.phase = rng.random(sizes[-2], np.float32)
        self.n_housekeeping = sizes[-1]
        self.level = rng.lognormal(-0.18, 0.6, count).astype(np.float32)  # with mean 1
        self.degradation = rng.uniform(6, 14, count).astype(np.float32)
        self.splicing = self.degradation * rng.uniform(1.5, 4, count).astype(np.float32)

    def _transcription(self, time: Array, chances: Array) -> Array:
        time = time[:, None].astype(np.float32)
        window = np.clip(np.minimum(time - self.on, self.off - time) / RAMP, 0, 1)
        of_branches = window * (chances.astype(np.float32) @ self.serves)
        of_cycle = np.maximum(np.cos(2 * np.pi * (time / CYCLE - self.phase)), 0) * (time < 0)
        housekeeping = np.ones((len(time), self.n_housekeeping), np.float32)
        activity = np.hstack([of_branches, 2 * of_cycle, housekeeping])
        return np.asarray((activity + LEAK) * (self.level * self.degradation))

    def express(self, times: Array, chances: Array) -> tuple[Array, Array]:
        """Return unspliced and spliced RNA, cells x genes, at the end of each cell's history."""
        rates = map(self._transcription, times, chances)
        return splice(rates, self.splicing, self.degradation, STEP)
