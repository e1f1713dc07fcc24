"""The sections on driver genes and trends."""

from collections.abc import Iterator
from functools import partial

from fatekit import pl
from fatekit.results import Result

from .blocks import Block, Finding, Plot, Table, listing

MOST_CASCADES = 4
CASCADE_GENES = 20


def drivers(result: Result) -> Iterator[Block]:
    if result.drivers is None or (table := result.drivers.dropna(subset="corr")).empty:
        return
    leading = result.leading_drivers(3)
    lists = listing(f"{name} ({', '.join(genes)})" for name, genes in leading.items())
    yield Finding(f"The genes that correlate best with each fate: {lists}.")
    yield Plot(
        "Leading drivers",
        "Lines are confidence intervals. A correlation makes a gene a candidate, not a cause.",
        partial(pl.drivers, result, count=10 if len(leading) <= 8 else 5),
    )
    ranked = table.assign(rank=table.groupby("state", observed=True).cumcount() + 1)
    columns = ["gene", "state", "rank", "corr", "ci_low", "ci_high", "qval"]
    yield Table(
        "All drivers",
        "The fates come from the same cells, so q-values rank genes but overstate certainty.",
        ranked.sort_values("rank", kind="stable")[columns].rename(columns={"state": "fate"}),
        meanings={
            "corr": "Pearson correlation of expression with the fate probability",
            "qval": "the p-value, adjusted for the number of genes",
        },
        filters=("fate",),
    )


def trends(result: Result) -> Iterator[Block]:
    if (fitted := result.trends) is None:
        return
    yield Plot(
        "Trends",
        "Expression along pseudotime, each cell weighted by its chance of being on the lineage. "
        "Bands are pointwise confidence intervals; dotted stretches have few cells.",
        partial(pl.trends, result),
    )
    lineages = [name for name, curves in fitted.lineages.items() if curves.ok.any()]
    if result.fates is not None:
        lineages.sort(key=result.fates.mean().to_dict().__getitem__, reverse=True)
    for name in lineages[:MOST_CASCADES]:
        yield Plot(
            f"Cascade: {name}",
            "Genes in the order of their peaks, scaled from 0 to 1. Pale stretches have few cells.",
            partial(pl.cascade, result, name, cascade_genes(result, name) or None),
        )
        if fitted.clusters:
            yield Plot(
                f"Clusters of trends: {name}",
                "The mean and the standard deviation of each cluster.",
                partial(pl.trend_clusters, result, name),
            )
    if fitted.tests is not None:
        yield Table(
            "Tests of trends",
            "Does a gene change along a lineage, and does it differ between two?",
            fitted.tests.sort_values("pval")[
                ["gene", "test", "lineage", "other", "effect", "qval"]
            ],
            filters=("test", "lineage"),
        )


def cascade_genes(result: Result, lineage: str) -> list[str]:
    """Return the lineage's best drivers among the genes that have a trend.

    Genes that were fitted as drivers of another fate are left out: scaled from 0 to 1, the little
    that this lineage has of them would look like a wave of its own.
    """
    assert result.trends is not None
    options = result.record.pipeline["trends"]
    count = options["n_drivers"] if options["genes"] == "drivers" else result.data.n_vars
    fitted = set(result.trends.genes[result.trends[lineage].ok])
    leading = result.leading_drivers(count).get(lineage, [])
    return [gene for gene in leading if gene in fitted][:CASCADE_GENES]
