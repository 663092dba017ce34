"""The model to explain, and what the checks find out about it."""
