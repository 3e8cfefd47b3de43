"""Image files to pixels, and pixels to features."""

# Photographs that an encoder is given at once.
BATCH_SIZE = 16
