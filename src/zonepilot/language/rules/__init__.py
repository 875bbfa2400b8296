"""Notes into comfort rules. A model says what a note asks, and code reads and checks its figures."""
