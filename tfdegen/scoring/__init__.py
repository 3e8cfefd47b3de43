"""Measures of captions and speech, and their intervals. No TensorFlow."""
