"""From an article to clean words: extract, drop boilerplate, normalise, segment."""
