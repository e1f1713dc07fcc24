"""Gene expression along lineages: trends, cascades, clusters and tests."""

from .analysis import TrendAnalysis
from .results import GeneTrends

__all__ = ["GeneTrends", "TrendAnalysis"]
