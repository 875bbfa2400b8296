"""The guard: hard limits, a deadline, and a model of the plant that it learns for itself."""
