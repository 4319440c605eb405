"""Runs articles through the pure stages and the index, in batches."""
