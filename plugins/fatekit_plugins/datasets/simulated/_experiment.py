"""Samples of cells: drawn from the lineage, sequenced, and packed with their truth."""

import numpy as np
import pandas as pd
import scipy.sparse
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import Array, Sparse

from . import Simulated
from ._kinetics import HISTORY, Genome
from ._lineage import CYCLE, Lineage

BLOCK = 500
"""Cells that are simulated together: few enough to stay in the processor's cache."""

LAST_DAY = 8
DEPTH_NOISE = 0.25
ASYNCHRONY = 0.08
"""The spread in time of the cells that are collected together."""


def simulate(options: Simulated, rng: np.random.Generator) -> spec.Sample:
    lineage = Lineage(options.fates, options.topology)
    genome = Genome(lineage, options.n_genes, rng)
    design, shares, time = _draw_samples(options, rng)
    destinations = rng.multinomial(1, shares).argmax(axis=1)

    chances = np.empty_like(shares)
    unspliced, spliced = np.empty((2, len(time), options.n_genes), np.float32)
    for start in range(0, len(time), BLOCK):
        block = slice(start, start + BLOCK)
        times = time[block] + HISTORY[:, None]
        history = lineage.commit(times, shares[block], destinations[block], rng)
        chances[block] = history[-1]
        unspliced[block], spliced[block] = genome.express(times, history)

    cells, genes = design.index, pd.Index(genome.names)
    branches, clusters = lineage.label(time, chances)
    order = dict.fromkeys(name for pair in lineage.transitions for name in pair)
    obs = design.loc[:, design.nunique() > 1].astype("category")
    obs["clusters"] = pd.Categorical(clusters, list(order)).remove_unused_categories()
    obs["day"] = _collection_days(time, rng)
    layers = _sequence({"unspliced": unspliced, "spliced": spliced}, design, options, rng)
    adata = AnnData(layers["spliced"].copy(), obs, pd.DataFrame(index=genes), layers=layers)
    truth = spec.InputTruth(
        clusters=obs["clusters"].copy(),
        initial=lineage.initial,
        terminal=lineage.fates,
        transitions=lineage.transitions,
        time=pd.Series(np.maximum(time, 0), cells),  # Cycling is no progress.
        branches=pd.Series(branches, cells, dtype="category"),
        fates=pd.DataFrame(chances, cells, list(lineage.fates)),
        destinations=pd.Series(np.array(lineage.fates)[destinations], cells, dtype="category"),
        expression=pd.DataFrame(options.depth * spliced, cells, genes),
    )
    return spec.Sample((adata,), spec.Truth((truth,)))


def _draw_samples(
    options: Simulated, rng: np.random.Generator
) -> tuple[pd.DataFrame, Array, Array]:
    """Return for each cell its place in the design, its sample's fate shares, and its time."""
    conditions = {"control": options.shares or (1.0,) * len(options.fates)}
    if options.treated_shares:
        conditions["treated"] = options.treated_shares
    n_batches = 2 if options.batch_effect else 1
    samples = pd.DataFrame(
        {"sample": f"{name}_{i + 1}", "condition": name, "batch": f"batch_{i % n_batches + 1}"}
        for name in conditions
        for i in range(options.replicates)
    )
    noise = options.sample_noise if len(samples) > 1 else 0
    shares = np.array([conditions[name] for name in samples["condition"]], dtype=float)
    shares *= rng.lognormal(0, noise, shares.shape)
    shares /= shares.sum(axis=1, keepdims=True)
    pace = rng.lognormal(0, noise, len(samples))

    sample = np.repeat(np.arange(len(samples)), options.n_cells)
    earliest = -CYCLE if options.topology == "cyclic" else 0
    time = earliest + (1 - earliest) * rng.random(len(sample)) ** (1 / pace[sample])
    names = [f"cell_{i + 1}" for i in range(len(sample))]
    return samples.iloc[sample].set_axis(names), shares[sample], time


def _collection_days(time: Array, rng: np.random.Generator) -> Array:
    """Return every other day from 0 to `LAST_DAY`, for cells that do not develop in step."""
    day = LAST_DAY * np.clip(rng.normal(time, ASYNCHRONY), 0, 1)
    return np.asarray(2 * np.round(day / 2), dtype=int)


def _sequence(
    rna: dict[str, Array], design: pd.DataFrame, options: Simulated, rng: np.random.Generator
) -> dict[str, Sparse]:
    """Return negative binomial counts. A gene's unspliced and spliced RNA share their bursts."""
    capture = rng.gamma(1 / options.dispersion, options.dispersion, rna["spliced"].shape)
    capture *= options.depth * rng.lognormal(-(DEPTH_NOISE**2) / 2, DEPTH_NOISE, (len(design), 1))
    capture[design["batch"] != "batch_1"] *= rng.lognormal(0, options.batch_effect, options.n_genes)
    return {
        name: scipy.sparse.csr_matrix(rng.poisson(amount * capture), dtype=np.float32)
        for name, amount in rna.items()
    }
