"""Numeric controllers and the whole-episode optimum."""
