"""Tests of a model on designed scenes: the probe's minimal pairs, and the "most" experiment."""
