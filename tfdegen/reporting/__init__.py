"""Tables, figures and pages. No TensorFlow."""
