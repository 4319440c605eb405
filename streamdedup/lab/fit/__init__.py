"""Fits the verdict's model to labelled pairs.

Start with training.py. It learns from the pairs of examples.py: those with labels, and those that
duplicates.py and look_alikes.py make.
"""
