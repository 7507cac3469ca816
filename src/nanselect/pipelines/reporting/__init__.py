"""Write the result files and the page."""

from nanselect.pipelines.reporting.pipeline import create_pipeline

__all__ = ["create_pipeline"]
