"""How much fates, states and drivers owe to chance: intervals and support from resampling."""

from .analysis import Steps, Uncertainty
from .results import FateUncertainty

__all__ = ["FateUncertainty", "Steps", "Uncertainty"]
