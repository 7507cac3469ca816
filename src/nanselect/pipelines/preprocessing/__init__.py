"""Make the folds, and fit encoding and scaling on each one's training rows."""

from nanselect.pipelines.preprocessing.pipeline import create_pipeline

__all__ = ["create_pipeline"]
