"""A language model that tries plans before it acts."""
