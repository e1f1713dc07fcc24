"""The benchmarking harness: data sets x pipelines x seeds, scored and ranked."""

from .scores import Scores
from .suite import Suite

__all__ = ["Scores", "Suite"]
