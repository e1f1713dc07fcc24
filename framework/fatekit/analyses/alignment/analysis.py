"""The `[alignment]` table: what happens around the aligners."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Literal, Protocol

import attrs
import numpy as np
import pandas as pd
from anndata import AnnData

import fatekit_spec as spec
from fatekit_spec import option

from .matching import column_of, match_genes, matched_sides, restricted
from .results import Alignments, Comparison
from .scores import GeneScores, compare_genes

FEW_SHARED = 0.1
"""Inputs that share less of the smaller one's genes than this probably name them differently."""


class Align(Protocol):
    """Runs the pipeline's aligners in order, or only the first of them."""

    def __call__(
        self, first: spec.Side, second: spec.Side, *, first_only: bool = False
    ) -> spec.Alignment: ...


@attrs.frozen
class AlignmentAnalysis(spec.Method):
    """Match genes, align every input to the reference, and score genes and matches."""

    name = "alignment"
    reads_any_layer = False

    orthologs: str | None = option(
        None,
        "A CSV or TSV file with a column of gene names for each species. Without one, names are "
        "matched regardless of case.",
    )
    reference: int = option(1, "The input that the others are aligned to, from 1.", at_least=1)
    gene_scores: Literal["profiles", "cells", "none"] = option(
        "profiles",
        "Take each gene's warping distance on smoothed profiles, or cell by cell, which takes "
        "quadratic time; or compare no genes.",
    )
    genes: tuple[str, ...] = option(
        (), "The genes to score, as the reference names them; by default, all that are shared."
    )
    min_cells: int = option(
        10, "A gene seen in fewer cells of a lineage is marked 'low_support'.", at_least=0
    )
    n_resamples: int = option(
        20, "How often the cells are resampled for the support of each match.", at_least=0
    )

    @property
    def files(self) -> tuple[str, ...]:
        return (str(Path(self.orthologs).expanduser()),) if self.orthologs else ()

    def check_inputs(self, inputs: Sequence[AnnData]) -> None:
        """Raise an error if these inputs, before any preprocessing, cannot be aligned."""
        if len(inputs) < 2:
            raise spec.DataError("An alignment needs two inputs or more.")
        if self.reference > len(inputs):
            raise spec.OptionError(
                f"alignment.reference is {self.reference}, but there are {len(inputs)} inputs."
            )
        names = inputs[self.reference - 1].var_names
        for gene in self.genes:
            if gene not in names:
                raise spec.DataError(spec.unknown("gene", gene, names))
        table = self._ortholog_table()
        for one, other in combinations(inputs, 2):
            match_genes(one.var_names, other.var_names, table)

    def run(
        self,
        align: Align,
        datasets: Sequence[tuple[AnnData, spec.Trajectory]],
        context: spec.Context,
    ) -> Alignments:
        reference, table = self.reference - 1, self._ortholog_table()
        pairs = list(combinations(range(len(datasets)), 2))
        if table is not None:
            columns = {column_of(adata.var_names, table) for adata, _ in datasets}
            if len(columns) == 1:
                context.warn(
                    f"Every input's genes fit the column {columns.pop()!r} of the orthologs best, "
                    "so the table is not used, and genes are matched by name. If the species "
                    "differ, spell each one's genes as its column does, letter case included."
                )
        comparisons = []
        distances = np.zeros((len(datasets),) * 2)
        for done, pair in enumerate(pairs):
            context.progress(done / len(pairs))
            i, j = pair[::-1] if pair[1] == reference else pair
            sides = matched_sides(datasets[i], datasets[j], table)
            shared, fewer = sides[0].adata.n_vars, min(datasets[k][0].n_vars for k in pair)
            if shared < FEW_SHARED * fewer:
                context.warn(
                    f"Inputs {i + 1} and {j + 1} share only {shared:,} of {fewer:,} genes, and the "
                    "alignment rests on those. Use one kind of identifier, or alignment.orthologs."
                )
            alignment = align(*sides, first_only=i != reference)
            distances[i, j] = distances[j, i] = alignment.normalized_distance
            if i != reference:
                continue
            if len(alignment.matches) < min(2, *(len(side.trajectory.nodes) for side in sides)):
                context.warn(
                    f"Inputs {i + 1} and {j + 1} share no path of two clusters. Check the roots "
                    "and the gene names, or raise the aligner's gap cost."
                )
            support = self._support(align, *sides, alignment, context.rng)
            comparisons.append(
                Comparison((i, j), alignment, support, *self._scores(sides, alignment))
            )
        numbers = pd.RangeIndex(1, len(datasets) + 1, name="input")
        return Alignments(
            trajectories=tuple(trajectory for _, trajectory in datasets),
            comparisons=tuple(comparisons),
            distances=pd.DataFrame(distances, numbers, numbers),
        )

    def _ortholog_table(self) -> pd.DataFrame | None:
        from fatekit.io.tables import read_text_table

        if not self.orthologs:
            return None
        names = read_text_table(self.orthologs).texts  # As numbers, Entrez IDs would gain ".0".
        # If the table has no header, what was taken for one is a pair of genes.
        return pd.concat([names, pd.DataFrame([names.columns], columns=names.columns)])

    def _scores(self, sides: tuple[spec.Side, spec.Side], alignment: spec.Alignment) -> GeneScores:
        if self.gene_scores == "none":
            return pd.DataFrame(), {}
        first, second = (restricted(side, self.genes) for side in sides) if self.genes else sides
        by_cell = self.gene_scores == "cells"
        return compare_genes(first, second, alignment, self.min_cells, by_cell=by_cell)

    def _support(
        self,
        align: Align,
        first: spec.Side,
        second: spec.Side,
        alignment: spec.Alignment,
        rng: np.random.Generator,
    ) -> pd.Series:
        """Return the share of resamples in which each match recurs."""
        has_choice = max(len(side.trajectory.nodes) for side in (first, second)) > 1
        count = self.n_resamples if has_choice else 0
        seen: Counter[tuple[str, str]] = Counter()
        for halves in zip(_halves(first, count, rng), _halves(second, count, rng), strict=True):
            seen.update(align(*halves, first_only=True).matches.items())
        shares = {m[0]: seen[m] / count if count else np.nan for m in alignment.matches.items()}
        return pd.Series(shares, dtype=float, name="support")


def _halves(side: spec.Side, count: int, rng: np.random.Generator) -> Iterator[spec.Side]:
    """Take a random half of each node's cells off the tree, `count` times.

    Half-samples vary as much as bootstrap samples do, and need no copy of the data.
    """
    tree = side.trajectory
    by_name = side.adata.obs_names.argsort()  # So the order of the cells does not matter.
    codes = tree.codes[by_name]
    members = [by_name[codes == code] for code in range(len(tree.nodes))]
    for _ in range(count):
        keep = np.ones(len(codes), bool)
        for cells in members:
            keep[rng.choice(cells, len(cells) // 2, replace=False)] = False
        yield spec.Side(side.adata, attrs.evolve(tree, groups=tree.groups.where(keep)))
