"""The kinds of target, and how to tell which a column is."""
