"""Tells how alike two articles are: text/ cleans, fingerprint/ hashes and match/ compares.

All of it is pure, and knows no store, server or clock.
"""
