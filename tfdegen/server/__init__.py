"""An export behind TensorFlow Serving's REST interface."""
