"""Captions as trees, and when each is true."""
