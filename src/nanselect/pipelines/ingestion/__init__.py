"""Read, repair and audit the table."""

from nanselect.pipelines.ingestion.pipeline import create_pipeline

__all__ = ["create_pipeline"]
