"""Choose the cells to remove at each missing rate."""

from nanselect.pipelines.missingness.pipeline import create_pipeline

__all__ = ["create_pipeline"]
