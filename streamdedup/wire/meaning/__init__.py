"""Tells whether a text was translated or rewritten from another. It needs the extra `semantic`."""
