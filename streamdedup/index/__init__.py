"""What the bytes in a store mean: keys, postings, records and stories."""
