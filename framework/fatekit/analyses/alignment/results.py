"""The result of aligning data sets."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

import fatekit_spec as spec


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """One data set (the second side) aligned to the reference (the first)."""

    inputs: tuple[int, int]
    """The positions of the two among the inputs."""

    alignment: spec.Alignment

    support: pd.Series
    """For each matched node of the reference, the share of resamples with the same partner."""

    genes: pd.DataFrame
    """A row for each lineage and gene; empty if no lineage was warped."""

    profiles: dict[str, tuple[pd.DataFrame, pd.DataFrame]]
    """For each lineage, both sides' smoothed expression: aligned pseudotime x genes."""

    def table(self) -> pd.DataFrame:
        """Return the aligned tree, with the cost and the support of each pair."""
        table = self.alignment.table()
        return table.assign(support=table["first"].map(self.support))

    def summary(self) -> dict[str, Any]:
        alignment = self.alignment
        distances = {name: warping.distance for name, warping in alignment.warpings.items()}
        return {
            "inputs": [position + 1 for position in self.inputs],
            "distance": alignment.distance,
            "normalized_distance": alignment.normalized_distance,
            "pairs": [list(pair) for pair in alignment.pairs],
            "parents": list(alignment.parents),
            "support": [None if np.isnan(share) else share for share in self.table()["support"]],
            "lineages": [
                {"name": name, "first": [*one], "second": [*other], "distance": distances.get(name)}
                for name, (one, other) in alignment.lineages.items()
            ],
        }

    def __repr__(self) -> str:
        first, second = (position + 1 for position in self.inputs)
        return f"Inputs {first} / {second}: {self.alignment!r}"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Alignments:
    """Two or more data sets, each aligned to one of them."""

    trajectories: tuple[spec.Trajectory, ...]

    comparisons: tuple[Comparison, ...]
    """One for each input but the reference."""

    distances: pd.DataFrame
    """The normalised distance between each two inputs, which are numbered from 1."""

    @property
    def reference(self) -> int:
        """The position of the reference among the inputs."""
        return self.comparisons[0].inputs[0]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables by file stem. With over two inputs, stems end in the input's number."""
        is_pair = len(self.comparisons) == 1
        tables = {} if is_pair else {"distances": self.distances}
        for comparison in self.comparisons:
            suffix = "" if is_pair else f"_{comparison.inputs[1] + 1}"
            tables[f"aligned_tree{suffix}"] = comparison.table()
            if not comparison.genes.empty:
                tables[f"gene_scores{suffix}"] = comparison.genes.set_index("gene")
        return tables

    def summary(self) -> dict[str, Any]:
        """Return the content of alignment.json."""
        summaries = [comparison.summary() for comparison in self.comparisons]
        trees = [dict(trajectory.parents) for trajectory in self.trajectories]
        if len(summaries) == 1:
            return summaries[0] | {"trees": trees}
        return {
            "reference": self.reference + 1,
            "distances": self.distances.to_numpy().tolist(),
            "alignments": summaries,
            "trees": trees,
        }

    def annotations(self, index: int) -> pd.DataFrame:
        """Return the obs columns of one input.

        `aligned_node` is the reference's node that the cell's own matches. `aligned_pseudotime`
        is on the reference's axis, and is the mean over the lineages that the cell is on.
        """
        groups = self.trajectories[index].groups
        side = int(index != self.reference)
        alignments = [c.alignment for c in self.comparisons if c.inputs[side] == index]
        partners = {
            pair[side]: pair[0] for alignment in alignments for pair in alignment.matches.items()
        }
        nodes = self.trajectories[self.reference].groups.cat.categories
        times = [
            warping.aligned_times(side).to_numpy()
            for alignment in alignments
            for warping in alignment.warpings.values()
        ]
        columns = {
            "trajectory_node": groups.array,
            "aligned_node": pd.Categorical(groups.map(partners).to_numpy(object), nodes),
        }
        annotations = pd.DataFrame(columns, groups.index)
        if times:
            annotations["aligned_pseudotime"] = pd.DataFrame(np.transpose(times)).mean(axis=1).array
        return annotations

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.comparisons))
