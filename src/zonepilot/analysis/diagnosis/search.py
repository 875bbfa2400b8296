"""Runs every check over a record."""

from datetime import datetime

from zonepilot.analysis.diagnosis.diagnoses import Diagnosis
from zonepilot.runs.record.source import Record


def diagnose(record: Record, start: datetime = datetime.min, end: datetime = datetime.max) -> list[Diagnosis]:
    """The faults present at any time in that period. There is no check yet, so it finds none."""
    return []
