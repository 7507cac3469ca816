"""One page over several tables."""

from nanselect.pipelines.comparison.pipeline import create_pipeline

__all__ = ["create_pipeline"]
