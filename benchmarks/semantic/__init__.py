"""Pickups by meaning: their accuracy, the fit of their weights, and their cost."""
