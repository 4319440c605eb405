"""Fits the verdict's model to labelled pairs.

Start with training.py. It learns from the pairs with labels, and from those that duplicates.py and
look_alikes.py make.
"""
