"""Threads, which are the stories that report the same happening, whoever wrote them.

Start with following.py, which reads the store's change log. A new story gets its terms and its
neighbours from recent.py. likeness.py says how likely each of those is to be the same news, and
placing.py chooses the thread. membership.py keeps that in the store, where states.py reads it and
editing.py corrects it.
"""
