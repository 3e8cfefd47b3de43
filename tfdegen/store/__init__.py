"""The folders that commands write, and the files in them. No TensorFlow."""
