"""Local models: loading and placing one, and reading a text once for all the questions on it."""
