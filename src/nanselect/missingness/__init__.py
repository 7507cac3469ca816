"""Simulated gaps."""
