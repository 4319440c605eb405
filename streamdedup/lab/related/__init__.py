"""Articles on the same subject in different words: "see also" links."""

from typing import Literal

Method = Literal["tfidf", "lsi", "doc2vec", "simhash"]
