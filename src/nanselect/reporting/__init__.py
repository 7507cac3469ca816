"""The result files, the figures and the page."""
