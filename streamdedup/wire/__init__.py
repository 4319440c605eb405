"""The wire desk, which finds who used a news agency's articles, how much, and with what credit."""
