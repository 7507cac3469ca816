"""Binning, the counting kernel, and the methods that weigh relevance against redundancy."""
