"""Decides from their fingerprints whether two articles are the same report.

`verifier.py` scores a pair of articles, and `choice.py` uses the scores to pick the story that a
new article joins. docs/internals/verdicts.md describes how a verdict is reached.
"""
