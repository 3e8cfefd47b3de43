"""Scenes as arrays, and their pictures."""
