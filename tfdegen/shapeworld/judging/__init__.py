"""Verdicts on sentences, and what is wrong with the false ones."""
