"""A Kedro pipeline for each stage. Nodes are a few lines that call the library."""
