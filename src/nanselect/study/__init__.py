"""A study's settings, and the workers and cache that run its fits."""
