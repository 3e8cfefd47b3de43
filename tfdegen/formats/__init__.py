"""Users' files: one reader for each kind. No TensorFlow."""
