"""Tells whether a text was translated or rewritten from another. It needs the extra `semantic`.

Start with search.py. It takes candidates from dispatches.py, and derivation.py judges each.
"""
