"""Finds the lesions that explain a transcript or a profile of errors."""
