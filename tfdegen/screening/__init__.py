"""A screen that is trained on labelled transcripts, and helped by a lesioned network's speech.

It is for research, and diagnoses no one.
"""
