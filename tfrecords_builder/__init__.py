"""Captioned images to TFRecords of VGG16 features."""
