"""Wrappers: short search strategies over one subset scorer."""
