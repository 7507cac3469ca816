"""Check each imputer on cells that were hidden on purpose."""

from nanselect.pipelines.imputation.pipeline import create_pipeline

__all__ = ["create_pipeline"]
