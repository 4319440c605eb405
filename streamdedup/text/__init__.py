"""From an article to clean words: extract, drop furniture, normalise, segment."""
