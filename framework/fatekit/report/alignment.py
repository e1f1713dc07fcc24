"""The sections on the alignment of several inputs."""

from collections.abc import Iterator
from functools import partial

from fatekit import pl
from fatekit.analyses.alignment.results import Comparison
from fatekit.pl.access import input_names
from fatekit.pl.trees import LEAST_SUPPORT
from fatekit.results import MultiResult

from .blocks import Block, Caution, Finding, Plot, Table, Text, counted, listing

MOST_LINEAGES = 8
FEW_CELLS = 20
_MEANINGS = {
    "distance": "what differs after warping time; 0 means the same course",
    "level": "mean expression in the second data set less that in the first",
    "timing": "how much later the gene changes in the second",
    "shape": "what differs once level and timing are removed, from 0 to 2",
    "group": "whether the gene rises or falls in both, in one only, or in opposite directions",
}


def sections(whole: MultiResult) -> Iterator[tuple[str, Iterator[Block]]]:
    if whole.alignment is None:
        return
    names, comparisons = input_names(whole), whole.alignment.comparisons
    if len(comparisons) > 1:
        yield "All inputs", _distances(whole, names[whole.alignment.reference])
    for comparison in comparisons:
        suffix = f": {names[comparison.inputs[1]]}" if len(comparisons) > 1 else ""
        yield f"Alignment{suffix}", _matches(whole, comparison)
        yield f"Aligned genes{suffix}", _genes(whole, comparison)


def _distances(whole: MultiResult, reference: str) -> Iterator[Block]:
    yield Finding(f"Each of the other {len(whole) - 1} inputs was aligned to {reference}.")
    yield Plot(
        "Distances",
        "The normalised alignment distance between each two inputs.",
        partial(pl.alignment_distances, whole),
    )


def _matches(whole: MultiResult, comparison: Comparison) -> Iterator[Block]:
    alignment, other = comparison.alignment, comparison.inputs[1]
    names = [input_names(whole)[position] for position in comparison.inputs]
    if len(alignment.pairs) == 1:
        yield Finding(f"{names[1]} was aligned to {names[0]} along one lineage.")
    else:
        yield from _trees(whole, comparison, names)
    if lineages := list(alignment.warpings)[:MOST_LINEAGES]:
        yield Plot(
            "Matched times",
            "Lines join the pseudotimes that dynamic time warping matched. Where they fan out, one "
            f"data set passes faster through the stage.{_left_out(len(alignment.warpings))}",
            partial(pl.warping, whole, lineages, other=other),
        )


def _trees(whole: MultiResult, comparison: Comparison, names: list[str]) -> Iterator[Block]:
    alignment, other = comparison.alignment, comparison.inputs[1]
    assert whole.alignment is not None
    matches = {node: f"{node} ↔ {partner}" for node, partner in alignment.matches.items()}
    weak = comparison.support[comparison.support < LEAST_SUPPORT]
    flagged = (match + " (doubtful)" * (node in weak.index) for node, match in matches.items())
    yield Finding(
        f"{names[0]} and {names[1]} share {counted(len(matches), 'cluster')}: "
        f"{listing(flagged) or 'none'}. The normalised distance is "
        f"{alignment.normalized_distance:.2f}, where identical trees have 0."
    )
    for side, name in enumerate(names):
        if alone := [pair[side] for pair in alignment.pairs if pair[1 - side] is None]:
            yield Text(f"Only in {name}: {listing(alone)}.")
        sizes = whole.alignment.trajectories[comparison.inputs[side]].groups.value_counts()
        matched = sizes[[pair[side] for pair in alignment.matches.items()]]
        if small := [f"{node} ({size})" for node, size in matched.items() if size < FEW_CELLS]:
            yield Caution(
                f"In {name}, some matched clusters have under {FEW_CELLS} cells, too few for "
                f"reliable gene scores: {listing(small)}."
            )
    if len(weak):
        doubtful = listing(f"{matches[str(node)]} ({share:.0%})" for node, share in weak.items())
        yield Caution(f"Some matches often change when the cells are resampled: {doubtful}.")
    yield Plot(
        "Aligned trees",
        "Matched clusters share a row; hollow ones have no partner. Support is the share of "
        "resamples of the cells in which the match recurs.",
        partial(pl.aligned_tree, whole, other=other),
    )
    table = comparison.table().drop(columns="parent").dropna(subset=["first", "second"])
    yield Table(
        "Matches",
        "",
        table.rename(columns=dict(zip(("first", "second"), names, strict=True))),
        meanings={"cost": "how unlike the expression of the two clusters is; 0 is the least"},
    )
    yield Plot(
        "Matched clusters",
        "Matched clusters share a colour; grey ones have no partner.",
        partial(pl.aligned_embedding, whole, other=other),
    )


def _genes(whole: MultiResult, comparison: Comparison) -> Iterator[Block]:
    if comparison.genes.empty:
        return
    genes = comparison.genes
    strength = genes["trend_first"].abs() + genes["trend_second"].abs()
    genes = genes.loc[strength.where(genes["status"] == "ok").sort_values(ascending=False).index]
    rising = genes[genes["group"] == "both_up"].groupby("lineage", observed=True)["gene"]
    lists = listing(f"{lineage} ({', '.join(own[:3])})" for lineage, own in rising)
    yield Finding(
        f"{counted(genes['gene'].nunique(), 'shared gene')} were compared along "
        f"{counted(len(comparison.profiles), 'lineage')}."
        + (f" Rising most in both data sets: {lists}." if lists else "")
    )
    yield Plot(
        "Aligned kinetics",
        "In each row, three genes that rise or fall most in both data sets, then the two whose "
        "trends differ most. Levels also reflect sequencing depth."
        + _left_out(len(comparison.profiles)),
        partial(
            pl.aligned_kinetics,
            whole,
            lineages=list(comparison.profiles)[:MOST_LINEAGES],
            other=comparison.inputs[1],
        ),
    )
    renamed = ["partner"] * bool((genes["gene"] != genes["partner"]).any())
    columns = ["gene", *renamed, "lineage", "group", "distance", "level", "timing", "shape"]
    yield Table(
        "Gene scores",
        "Genes with the strongest trends come first.",
        genes[[*columns, "status"]],
        meanings=_MEANINGS,
        filters=("lineage", "group"),
    )


def _left_out(lineages: int) -> str:
    return f" The first {MOST_LINEAGES} of {lineages} lineages." * (lineages > MOST_LINEAGES)
