"""The wire desk, which finds who used a news agency's articles, how much, and with what credit.

Start with reference.py, which finds an article's uses. engine.py does that for a live stream, and
findings.py for the whole crawl that `pickups` reads.
"""
