"""Questions about a building: typed tools over its record, and what turns a question into calls of them."""
