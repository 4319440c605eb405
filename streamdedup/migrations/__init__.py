"""Older store formats, and the tokenisers of older recipes."""
