"""Built-in metrics."""

import fatekit_spec as spec

from .alignment import AlignmentDistance, MatchingAccuracy, TrajectoryConservation
from .cost import PeakMemory, Seconds
from .direction import Coherence, CrossBoundary
from .fates import FateAUC, FateError
from .stability import FateStability, StateStability
from .states import InitialF1, TerminalF1, TerminalStateIdentification
from .trajectories import BranchF1, PseudotimeCorrelation, TrendError


@spec.hookimpl
def fatekit_metrics() -> list[type[spec.Metric]]:
    return [
        TerminalF1,
        InitialF1,
        TerminalStateIdentification,
        FateError,
        FateAUC,
        CrossBoundary,
        Coherence,
        FateStability,
        StateStability,
        PseudotimeCorrelation,
        BranchF1,
        TrendError,
        MatchingAccuracy,
        AlignmentDistance,
        TrajectoryConservation,
        Seconds,
        PeakMemory,
    ]
