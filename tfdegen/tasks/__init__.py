"""Data, network and loss, joined into what the training loop sees."""
