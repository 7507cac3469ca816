"""Vary the depth and width of the published network."""

from nanselect.pipelines.sensitivity.pipeline import create_pipeline

__all__ = ["create_pipeline"]
