"""Match the cells along each lineage."""

from __future__ import annotations

from typing import Literal

import attrs

import fatekit_spec as spec
from fatekit_spec import option

from ...citations import CAPITAL


@attrs.frozen
class DynamicTimeWarping(spec.Aligner):
    """Dynamic time warping along each lineage, which gives every cell a shared time.

    It refines a tree alignment, or works alone on two linear trajectories. Cells are ordered by
    the pipeline's pseudotime method, which runs on each lineage by itself.
    """

    name = "dtw"
    reads_any_layer = False
    citations = (
        CAPITAL,
        "Tavenard R, et al. (2020) Tslearn, a machine learning toolkit for time series data. "
        "J Mach Learn Res 21(118), 1-6.",
    )

    genes: tuple[str, ...] = option(
        (), "The genes to warp on, as the reference names them; by default, the variable ones."
    )
    on: Literal["profiles", "cells"] = option(
        "profiles", "Warp smoothed profiles, or cell by cell, which takes quadratic time."
    )
    local: bool = option(False, "Let one side cover only a stretch of the other.")
    window: float | None = option(
        None,
        "The largest shift, as a share of the lineage (a Sakoe-Chiba band).",
        at_least=0,
        at_most=1,
    )
    max_slope: float | None = option(
        None, "How many times faster one side may run (an Itakura parallelogram).", above=1
    )

    def __attrs_post_init__(self) -> None:
        choices = {
            "on = 'cells'": self.on == "cells",
            "local": self.local,
            "window": self.window is not None,
            "max_slope": self.max_slope is not None,
        }
        if len(chosen := [name for name, is_set in choices.items() if is_set]) > 1:
            raise spec.OptionError(f"{' and '.join(chosen)} cannot go together; keep one.")

    def run(
        self,
        first: spec.Side,
        second: spec.Side,
        so_far: spec.Alignment | None,
        context: spec.Context,
    ) -> spec.Alignment:
        from ._lineages import align_linear, refine
        from ._warp import Warper

        warper = Warper.of(self, first, second)
        if so_far is None:
            return align_linear(first, second, warper, context)
        return refine(so_far, first, second, warper, context)
