"""Articles on the same subject in different words: "see also" links.

Start with collection.py. vectors.py gives each article a vector, and neighbours.py compares those.
"""

from typing import Literal

Method = Literal["tfidf", "lsi", "doc2vec", "simhash"]
