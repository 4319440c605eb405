"""Lets a store survive going back in time, as Redis does after a restart or a failover.

The journal is a topic with a small record for each write to the store: which input records were
judged, or what an editor did. See core/index/followers.py for how those steps arise. Two rules make
it safe. Nothing is published until the journal has all the steps that it rests on. And nothing is
judged or published from a store that lacks a step of the journal: that step is repeated first.
"""
