"""Turns sentences into vectors with a model of the Sentence Transformers library."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from streamdedup.errors import SettingsError, needs_extra
from streamdedup.meaning.vectors import Vectors, packed, unpacked

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# A batch is padded to its longest sentence, which costs a CPU more than a further batch does.
_BATCH_ON_A_CPU, _BATCH_ON_A_GPU = 32, 256
# The versions of a dispatch, and the reprints of an article, repeat most of their sentences.
SENTENCES_REMEMBERED = 20_000


class Encoder:
    """The model with this name on the Hugging Face hub, or in this folder.

    It runs on a GPU if there is one. Raises SettingsError if it cannot be loaded. `on_progress` is
    called after each small batch, with the number of sentences that the model has just read.
    """

    def __init__(self, name: str, on_progress: Callable[[int], object]) -> None:
        self.name, self._on_progress = name, on_progress
        self._model = _load(name)
        self._batch_size = _BATCH_ON_A_CPU if self._model.device.type == "cpu" else _BATCH_ON_A_GPU
        self._remembered: dict[str, bytes] = {}

    def encode(self, texts: list[list[str]]) -> list[Vectors]:
        """Give the vectors of each text's sentences. No text may be without a sentence."""
        if len(self._remembered) > SENTENCES_REMEMBERED:
            self._remembered.clear()
        known = self._remembered
        new = list(dict.fromkeys(each for text in texts for each in text if each not in known))
        # The library sorts by characters, which says little about tokens where scripts are mixed.
        tokens = self._model.tokenizer(new, truncation=True)["input_ids"] if new else []
        new = [new[at] for at in np.argsort(list(map(len, tokens)), kind="stable")]
        for start in range(0, len(new), self._batch_size):
            batch = new[start : start + self._batch_size]
            vectors = self._model.encode(batch, batch_size=len(batch), show_progress_bar=False)
            known.update(zip(batch, map(packed, vectors), strict=True))
            self._on_progress(len(batch))
        return [unpacked(b"".join(known[each] for each in text), len(text)) for text in texts]


def _load(name: str) -> Any:
    """Load the model from its folder or the hub's cache. Download it only if it is in neither."""
    with needs_extra("semantic"):
        import sentence_transformers
        import torch
        from transformers.utils import logging as library_logging

    # The libraries log each retry of a download, and much else that a user cannot act on.
    for library in ("huggingface_hub", "sentence_transformers", "transformers"):
        logging.getLogger(library).setLevel(logging.ERROR)
    library_logging.disable_progress_bar()
    try:
        try:
            model = sentence_transformers.SentenceTransformer(name, local_files_only=True)
        except OSError:
            if Path(name).exists():
                raise
            if sys.stderr.isatty():
                library_logging.enable_progress_bar()
            model = sentence_transformers.SentenceTransformer(name)
    except Exception as error:  # The libraries raise errors of many kinds for a damaged model.
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise SettingsError(
            f"cannot load the sentence model {name}, which must be a folder or a name on the"
            f" Hugging Face hub: {reason}"
        ) from error
    # With these instructions, numbers of 16 bits give the same vectors three times as fast.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    if model.device.type == "cpu" and capabilities.get("avx512_bf16"):
        model.bfloat16()
    return model
