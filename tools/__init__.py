"""Programs for those who work on tfdegen."""
