"""A run: assembly from settings, the loop, the record and the scores."""
