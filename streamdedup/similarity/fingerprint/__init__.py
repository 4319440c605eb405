"""From clean words to hashes: the simhash, the sketch and the anchors."""
