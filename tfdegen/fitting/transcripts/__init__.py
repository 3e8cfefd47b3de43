"""Compares a transcript with healthy speech and with the speakers of a sweep. No TensorFlow."""
