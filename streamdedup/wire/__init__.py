"""The wire desk, which finds who used a news agency's articles, how much, and with what credit.

Start with reference.py, which finds an article's uses. engine.py does that for a live stream, whose
uses ledger.py keeps. gathering.py collects those, or a whole crawl's, for `pickups` to report.
"""
