"""The result of a trajectory builder."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self

import attrs
import numpy as np
import pandas as pd

from .arrays import Array
from .errors import require, sample_of


@attrs.frozen(eq=False, repr=False)
class Trajectory:
    """A rooted tree whose nodes are groups of cells."""

    groups: pd.Series
    """The node of each cell, as a categorical of strings; NaN for a cell that is off the tree."""

    parents: dict[str, str | None]
    """The parent of each node; None for the root."""

    def __attrs_post_init__(self) -> None:
        require(isinstance(self.groups.dtype, pd.CategoricalDtype), "groups must be a categorical")
        require(all(isinstance(node, str) for node in self.parents), "nodes must be strings")
        strays = set(self.groups.dropna().unique()) ^ set(self.parents)
        require(not strays, f"{sample_of(strays)} must be nodes of the tree, and have cells")
        require(list(self.parents.values()).count(None) == 1, "the tree needs exactly one root")
        adrift = set(self.parents) - set(self.nodes)
        require(not adrift, f"{sample_of(adrift)} do not descend from the root")

    @classmethod
    def single(cls, cells: pd.Index) -> Self:
        """Return the tree of one node, `all`: a linear process that only pseudotime orders."""
        return cls(pd.Series("all", cells, dtype="category"), {"all": None})

    @classmethod
    def from_edges(cls, groups: pd.Series, edges: Iterable[tuple[str, str]], root: str) -> Self:
        """Hang an undirected tree from `root`."""
        neighbors: dict[str, list[str]] = {node: [] for node in groups.cat.categories}
        for one, other in edges:
            neighbors[one].append(other)
            neighbors[other].append(one)
        parents: dict[str, str | None] = {root: None}
        for node in (reached := [root]):
            children = sorted(set(neighbors[node]) - set(parents))
            parents |= dict.fromkeys(children, node)
            reached += children
        return cls(groups, parents)

    @property
    def root(self) -> str:
        return self.nodes[0]

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        """Every node, depth first, so each comes after its parent."""
        return tuple(self._descend())

    @property
    def leaves(self) -> tuple[str, ...]:
        inner = set(self.parents.values())
        return tuple(node for node in self.nodes if node not in inner)

    @property
    def codes(self) -> Array:
        """For each cell, the position of its node in `nodes`; -1 if it has none."""
        return self.groups.cat.set_categories(list(self.nodes)).cat.codes.to_numpy(np.intp)

    def children(self, node: str | None) -> tuple[str, ...]:
        return tuple(sorted(child for child, parent in self.parents.items() if parent == node))

    def path_to(self, node: str) -> tuple[str, ...]:
        """Return the nodes from the root to `node`, both included."""
        path = [node]
        while (parent := self.parents[path[-1]]) is not None:
            path.append(parent)
        return tuple(reversed(path))

    def positions(self, *nodes: str) -> Array:
        """Return the positions of the cells in any of these nodes."""
        return np.flatnonzero(self.groups.isin(nodes))

    def table(self) -> pd.DataFrame:
        """Return each node's parent and number of cells."""
        columns = {"parent": self.parents, "cells": self.groups.value_counts().to_dict()}
        return pd.DataFrame(columns, pd.Index(self.nodes, name="node"))

    def _descend(self) -> Iterator[str]:
        waiting = list(self.children(None))
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(self.children(node))

    def __repr__(self) -> str:
        outline = ("  " * len(self.path_to(node)) + node for node in self.nodes)
        return "\n".join([f"Trajectory of {len(self.groups):,} cells", *outline])
