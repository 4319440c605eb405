"""`--fetch-pages`, which gives a teaser the text of the page that it links to.

Start with crawler.py. It asks cache.py, and then visits.py, for a page, which walls.py judges.
"""
