"""Align two or more data sets, and compare their genes along the shared lineages."""

from .analysis import Align, AlignmentAnalysis
from .results import Alignments, Comparison

__all__ = ["Align", "AlignmentAnalysis", "Alignments", "Comparison"]
