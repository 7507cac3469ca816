"""The stages of a study as plain functions. `run_study` calls them in order, and each is a node of a Kedro pipeline."""
