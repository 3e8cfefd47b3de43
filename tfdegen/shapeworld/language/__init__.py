"""Trees to sentences, and back."""
