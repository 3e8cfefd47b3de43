"""The one training loop, with its strategies, checkpoints and summaries."""
