"""Do fates, progress and gene trends differ between conditions? Samples are the replicates."""

from .analysis import Compare
from .results import ConditionEffects

__all__ = ["Compare", "ConditionEffects"]
