"""Bundled configs, data sets and lesion lists."""
