"""What the bytes in a store mean: articles, stories, notices, and the keys that lead to them."""
