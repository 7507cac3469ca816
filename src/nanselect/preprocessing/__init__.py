"""Folds, encoding and scaling, shared by the library and the pipelines."""
