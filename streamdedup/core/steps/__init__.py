"""The steps that `core.judge.judge` takes for the articles that are more than a plain copy.

A batch may be decided more than once, so a step must change nothing outside its update.
"""
