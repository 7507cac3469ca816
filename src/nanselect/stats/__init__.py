"""Statistics that several layers need, each written once."""
