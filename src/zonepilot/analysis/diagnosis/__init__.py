"""Finds and names faults from what a building reports, with no language model."""

from zonepilot.analysis.diagnosis.diagnoses import NAMES, Diagnosis
from zonepilot.analysis.diagnosis.search import diagnose

__all__ = ["NAMES", "Diagnosis", "diagnose"]
