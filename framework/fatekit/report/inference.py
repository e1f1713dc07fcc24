"""The sections on uncertainty, and on differences between conditions."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from fatekit import pl
from fatekit.analyses.compare import ConditionEffects
from fatekit.results import Result

from .blocks import Block, Caution, Finding, Plot, Table, Text, counted, listing

LEAST_SUPPORT = 0.7
SIGNIFICANT = 0.05

_MEANINGS = {
    "effect": "the mean of the condition's samples, minus that of the reference's",
    "qval": "the p-value, adjusted for the number of rows",
    "n_cells": "the cells whose fates were compared",
    "progress": "the share of its lineage that a cell is ahead of, on average",
}


def uncertainty(result: Result) -> Iterator[Block]:
    if (found := result.uncertainty) is None:
        return
    widest = found.width.max(axis=1)
    yield Finding(
        f"A cell's widest {found.confidence_level:.0%} interval for a fate typically spans "
        f"{widest.median():.2f}, and over 0.5 in {(widest > 0.5).mean():.0%} of the cells."
    )
    if found.states is not None:
        support = found.states["support"][found.states["role"] == "terminal"]
        shares = listing(f"{name} {share:.0%}" for name, share in support.items())
        yield Finding(f"Support for the terminal states: {shares or 'none'}.")
    yield Text(
        f"Each of {found.n_draws:,} draws keeps half of the cells, and lets a neighbour stand in "
        f"for each cell{' and its velocity' * found.drew_velocities}. The intervals say how "
        "much the estimate could vary, and may miss the true fate. They take the terminal states "
        "as given, and do not cover a wrong model, such as velocities that point the wrong way "
        "throughout, or differences between replicates."
    )
    yield Plot(
        "Where fates are uncertain",
        "The widest interval among each cell's fates.",
        partial(pl.fate_uncertainty, result),
    )
    if found.states is not None:
        ends = found.states[found.states["role"] != "intermediate"]
        if len(weak := ends["support"][ends["support"] < LEAST_SUPPORT]):
            yield Caution(
                "With half of the cells, the estimator often misses these states or gives them "
                f"another role. Support: {listing(f'{n} {s:.0%}' for n, s in weak.items())}."
            )
        yield Plot(
            "Support for each state",
            "The share of draws in which the estimator finds the state in the same role and, "
            "paler, in any role.",
            partial(pl.state_support, result),
        )
    yield Plot(
        "Intervals of the fates",
        "The line is the estimate, and each bar the interval of one cell.",
        partial(pl.fate_intervals, result),
    )
    if found.drivers is not None and result.drivers is not None:
        drivers = result.drivers[["gene", "state", "corr"]].join(found.drivers["support"])
        drivers = drivers[drivers["support"] > 0].rename(columns={"state": "fate"})
        yield Table(
            "Support for drivers",
            "The genes that are among the leading drivers in any draw.",
            drivers.sort_values(["support", "corr"], ascending=False),
            meanings={"support": "the share of draws in which the gene is among the leading ones"},
            filters=("fate",),
        )


def conditions(result: Result) -> Iterator[Block]:
    if (effects := result.comparison) is None:
        return
    options = result.record.pipeline["compare"]
    for name in effects.conditions[1:]:
        verdicts = _on_fates(effects, name), _on_progress(effects, name), _on_genes(effects, name)
        yield Finding(f"{options['condition_key']} = " + " ".join(filter(None, verdicts)))
    clusters = options.get("clusters")
    yield Text(
        "States and fates were found in all conditions together. Each sample is one replicate, "
        f"with the mean fates of its cells{f' in {listing(clusters)}' if clusters else ''}. "
        "Similar cells get the same fates in every condition, so a shift says that cells lie "
        "elsewhere, and tends to be smaller than the true one."
    )
    yield Plot(
        "Shift in each fate",
        f"Lines are {effects.confidence_level:.0%} confidence intervals. Fates add up to 1, so "
        "one can rise only as others fall.",
        partial(pl.condition_effects, result),
    )
    yield Plot(
        "Samples", "A dot is a sample, and a bar their mean.", partial(pl.sample_means, result)
    )
    yield Table("Tests of fates", "", effects.fates, meanings=_MEANINGS)
    if effects.progress is not None:
        caption = "Progress runs from 0 to 1. A positive effect means cells are further along."
        yield Table("Test of progress", caption, effects.progress, meanings=_MEANINGS)
    yield Table("Cells in each sample", "", effects.samples, meanings=_MEANINGS)
    if effects.trends:
        yield Plot(
            "Trends by condition",
            "The genes that differ most, significantly or not. Dotted stretches have few cells.",
            partial(pl.condition_trends, result),
        )
    if effects.genes is not None:
        yield Table(
            "Tests of trends by condition",
            "Does expression differ between cells at the same pseudotime, in a third of a lineage?",
            effects.genes.sort_values("pval").drop(columns=["pval", "reference"]),
            meanings=_MEANINGS,
            filters=("lineage", "stage"),
        )


def _on_fates(effects: ConditionEffects, name: str) -> str:
    reference, sizes = effects.conditions[0], effects.samples["condition"].value_counts()
    opening = f"{name} ({counted(sizes[name], 'sample')}) against {reference} ({sizes[reference]}):"
    fates = effects.fates[effects.fates["condition"] == name].dropna(subset="effect")
    if fates.empty:
        return f"{opening} there are too few cells to compare."
    largest = _shifts(fates.sort_values("effect", key=abs).tail(1))
    if fates["qval"].isna().all():
        return f"{opening} the shifts in fate cannot be tested. The largest is for {largest}."
    if len(clear := fates[fates["qval"] < SIGNIFICANT]):
        return f"{opening} the probability of a fate shifts, for {_shifts(clear)}."
    return f"{opening} no fate shifts significantly. The largest shift is for {largest}."


def _on_progress(effects: ConditionEffects, name: str) -> str:
    if (test := _tested(effects.progress, name)).empty:
        return ""
    effect, qval = test[["effect", "qval"]].to_numpy()[0]
    if qval >= SIGNIFICANT:
        return f"Progress does not differ significantly (q = {qval:.2g})."
    return f"Its cells are {'further' if effect > 0 else 'less far'} along (q = {qval:.2g})."


def _on_genes(effects: ConditionEffects, name: str) -> str:
    if (tests := _tested(effects.genes, name)).empty:
        return ""
    clear = tests[tests["qval"] < SIGNIFICANT].sort_values("pval")["gene"].unique()
    return (
        f"Of {counted(tests['gene'].nunique(), 'gene')} tested, expression differs significantly "
        f"for {listing(clear, 5) or 'none'}."
    )


def _tested(table: pd.DataFrame | None, name: str) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame()
    return table[(table["condition"] == name) & table["qval"].notna()]


def _shifts(tests: pd.DataFrame) -> str:
    return listing(
        f"{state} by {100 * effect:+.1f} percentage points" + f" (q = {qval:.2g})" * (qval >= 0)
        for state, effect, qval in tests[["state", "effect", "qval"]].to_numpy()
    )
