"""Rank the columns with each selector, in each training fold and on all rows."""

from nanselect.pipelines.selection.pipeline import create_pipeline

__all__ = ["create_pipeline"]
