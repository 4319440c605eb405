"""Fitting the verdict's model to labelled pairs."""
