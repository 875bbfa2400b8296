"""What a building would do, or would have done, under other settings."""
