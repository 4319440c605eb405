"""Judges articles against a store, and files them in it.

`engine.py` is the way in, and `judge.py` takes each article from its look-up to its event, with the
help of `steps/`. `index/` knows what is stored, and `corrections/` has what editors do afterwards.
"""
