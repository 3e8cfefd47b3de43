"""Data sets: which scenes and captions are drawn."""
