"""Record schemas and input pipelines."""
