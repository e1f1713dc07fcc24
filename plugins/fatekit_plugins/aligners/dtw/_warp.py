"""Warp one lineage, given the times of its cells."""

from __future__ import annotations

import warnings
from types import ModuleType
from typing import TYPE_CHECKING, Self

import attrs
import numpy as np
import pandas as pd
import scipy.sparse

import fatekit_spec as spec
from fatekit.numerics.groups import per_unit
from fatekit.numerics.profiles import GRID_SIZE, Profiles, smooth_profiles
from fatekit.numerics.warping import cells_in_order, require_few_pairs, warping_path
from fatekit_spec import Array, Sparse
from fatekit_spec.alignment import Warping

from .._genes import variable_genes

if TYPE_CHECKING:
    from . import DynamicTimeWarping

OFFSET_ROUNDS = 4


@attrs.frozen(eq=False)
class Warper:
    options: DynamicTimeWarping
    expression: list[Sparse]
    genes: Array

    @classmethod
    def of(cls, options: DynamicTimeWarping, first: spec.Side, second: spec.Side) -> Self:
        names = first.adata.var_names
        for gene in options.genes:
            if gene not in names:
                raise spec.DataError(spec.unknown("shared gene", gene, names))
        chosen = np.flatnonzero(names.isin(options.genes))
        expression = [scipy.sparse.csr_matrix(side.adata.X) for side in (first, second)]
        return cls(options, expression, chosen if len(chosen) else variable_genes(first, second))

    def warp(self, times: tuple[pd.Series, pd.Series]) -> Warping:
        profiles = [
            smooth_profiles(expression, own.to_numpy())
            for expression, own in zip(self.expression, times, strict=True)
        ]
        if self.options.on == "cells":
            require_few_pairs(*times)
            cells = [cells_in_order(own) for own in times]
            axes = [times[side].to_numpy()[cells[side]] for side in (0, 1)]
            values = [
                self.expression[side][cells[side]][:, self.genes].toarray() for side in (0, 1)
            ]
        else:
            axes = [profile.times for profile in profiles]
            values = [profile.values[:, self.genes] for profile in profiles]
        if self.options.local:
            scale = np.mean([profile.totals.deviation[self.genes] for profile in profiles], axis=0)
            first, second = (per_unit(own, scale) for own in values)
            steps, second = _stretch_with_offset(first, second)
        else:
            first, second = map(self._comparable, values, profiles)
            steps = self._steps(first, second)
        i, j = steps.T
        distance = float(np.sqrt(np.mean((first[i] - second[j]) ** 2)))
        return Warping(times, np.column_stack([axes[0][i], axes[1][j]]), distance)

    def _comparable(self, values: Array, profiles: Profiles) -> Array:
        """Centre on the midrange, which no warping changes. Noisy genes come out small."""
        smooth = profiles.values[:, self.genes]
        midrange = (smooth.min(axis=0) + smooth.max(axis=0)) / 2
        return per_unit(values - midrange, profiles.totals.deviation[self.genes])

    def _steps(self, first: Array, second: Array) -> Array:
        if (window := self.options.window) is not None:
            limit = {"sakoe_chiba_radius": round(window * GRID_SIZE)}
            return np.array(_tslearn().dtw_path(first, second, "sakoe_chiba", **limit)[0])
        if (slope := self.options.max_slope) is not None:
            return np.array(_tslearn().dtw_path(first, second, itakura_max_slope=slope)[0])
        return warping_path(first, second)


def _stretch_with_offset(first: Array, second: Array) -> tuple[Array, Array]:
    """Fit one side into a stretch of the other; return the steps, and `second` levelled.

    A part and a whole have different centres, so the offset between the data sets is taken
    along the path, and the two are improved in turn.
    """
    for _ in range(OFFSET_ROUNDS):
        forward, cost = _tslearn().dtw_subsequence_path(first, second)
        backward, other_cost = _tslearn().dtw_subsequence_path(second, first)
        steps = np.array(forward) if cost <= other_cost else np.fliplr(backward)
        second = second + (first[steps[:, 0]] - second[steps[:, 1]]).mean(axis=0)
    return steps, second


def _tslearn() -> ModuleType:
    """tslearn compiles for seconds in every process, so plain warping does without it."""
    with warnings.catch_warnings(action="ignore"):  # It warns of optional packages.
        import tslearn.metrics

    module: ModuleType = tslearn.metrics
    return module
