"""Measurements of speed and quality, each runnable with `python -m benchmarks.NAME`."""
