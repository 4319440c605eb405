"""Fits the verdict's model to labelled pairs.

Start with training.py. It learns from the pairs of examples.py, some of which edits.py makes.
"""
