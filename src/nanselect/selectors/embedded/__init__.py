"""Methods that read the ranking off a fitted model."""
