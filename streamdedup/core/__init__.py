"""Judges articles against a store, and files them in it.

`engine.py` is the way in, and `batch.py` takes each article from its look-up to its event.
`features/` holds what stands beside that, and `corrections/` holds what editors do afterwards.
"""
