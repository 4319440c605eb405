"""What is built beside the detector, to check or use its verdicts. Each part serves a command.

Start with evaluate.py, which scores verdicts against labels; fit/ builds on it. review.py writes
the page of `scan --report`, which what_if.py uses too. compare.py and related/ stand alone.
"""
