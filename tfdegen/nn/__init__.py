"""Cells, lesion ops, decoding, image encoders and networks."""
