"""Score the subsets on held-out rows, pick a winner and gather the evidence."""

from nanselect.pipelines.evaluation.pipeline import create_pipeline

__all__ = ["create_pipeline"]
