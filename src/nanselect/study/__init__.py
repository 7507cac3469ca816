"""A study from table to results: its settings, its stages, and the workers and cache that run its fits."""
