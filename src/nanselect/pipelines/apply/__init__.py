"""Cut a new table down to the columns that an earlier run chose, and predict with its model."""

from nanselect.pipelines.apply.pipeline import create_pipeline

__all__ = ["create_pipeline"]
