"""Turns sentences into vectors with a model of the Sentence Transformers library.

Vectors of different models cannot be compared, so a reference store is held to its own model.
"""

import logging
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdedup.model.errors import SettingsError, needs_extra
from streamdedup.store.header import SentenceModel

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# A batch is padded to its longest sentence, which costs a CPU more than a further batch does.
_BATCH_ON_A_CPU, _BATCH_ON_A_GPU = 32, 256
# The versions of a dispatch, and the reprints of an article, repeat most of their sentences.
SENTENCES_REMEMBERED = 20_000

# A model is recognised by its vector for this sentence, so that a copy in a folder is accepted and
# changed weights are not. Stores hold that vector, so the sentence must never change.
_PROBE = "The ministry said on Monday that 12 ships had left the port, und das Wetter blieb schön."
_SAME_VECTOR = 0.995

_SECONDS_BETWEEN_LINES = 20

Vectors = NDArray[np.float32]  # It has a row for each sentence.


class SentenceModels:
    """Loads each model only once. `wanted` is the model that the user has named, if any."""

    def __init__(self, wanted: str | Path | None) -> None:
        # This is told how many more sentences have been encoded.
        self.on_progress: Callable[[int], object] = lambda _: None
        self._wanted = str(wanted) if wanted else None
        self._loaded: dict[str, tuple[Encoder, SentenceModel]] = {}

    def for_store(self, stored: SentenceModel | None) -> tuple["Encoder", SentenceModel]:
        """Give the encoder for a store that records this model or none, and what describes it.

        Raises SettingsError if it cannot be loaded, or is not the store's.
        """
        name = _name_to_load(stored, self._wanted)
        if name not in self._loaded:
            encoder = Encoder(name, lambda count: self.on_progress(count))
            place = str(Path(name).resolve()) if Path(name).is_dir() else name
            probe = packed(encoder.encode([[_PROBE]])[0])
            self._loaded[name] = encoder, SentenceModel(place, probe)
        if stored:
            check_agreement(stored, self._loaded[name][1])
        return self._loaded[name]


class Encoder:
    """The model with this name on the Hugging Face hub, or in this folder.

    It runs on a GPU if there is one. Raises SettingsError if it cannot be loaded. `on_progress` is
    called after each small batch, with the number of sentences that the model has just read.
    """

    def __init__(self, name: str, on_progress: Callable[[int], object]) -> None:
        self._on_progress = on_progress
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
    """Load the model from its folder or the hub's cache. Download only what the cache lacks."""
    try:
        tempfile.gettempdir()  # PyTorch needs one, and fails deep in its import without.
    except OSError:
        raise SettingsError("--semantic needs a folder that it can write to: set TMPDIR") from None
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
        except Exception:  # Its kind depends on the file at which a download was cut off.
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


def _name_to_load(stored: SentenceModel | None, wanted: str | None) -> str:
    """Give the wanted model, else the store's, else the default.

    Raises SettingsError if the names show that they are different models, which spares a download.
    """
    if not (wanted and stored):
        return wanted or (stored.name if stored else DEFAULT_MODEL)
    has_folder = Path(wanted).is_dir() or Path(stored.name).is_absolute()
    if not has_folder and Path(wanted).name != Path(stored.name).name:
        raise _refusal(stored, wanted)
    return wanted


def check_agreement(stored: SentenceModel, own: SentenceModel) -> None:
    """Raise SettingsError unless both are the same model, whatever their names."""
    ours, theirs = (unpacked(each.probe, 1)[0] for each in (own, stored))
    if len(ours) != len(theirs) or ours @ theirs < _SAME_VECTOR:
        raise _refusal(stored, own.name)


def _refusal(stored: SentenceModel, name: str) -> SettingsError:
    other = "which now gives other vectors" if name == stored.name else f"not {name}"
    return SettingsError(
        f"the reference was filled with the sentence model {stored.name}, {other}."
        " Use its model, or fill a new reference"
    )


class EncodingProgress:
    """Shows that the sentence model is at work, since a single batch can take it minutes.

    It is called with each count of encoded sentences, and now and then gives `say` a line.
    """

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._total = self._total_when_said = 0
        self._said_at = time.monotonic()

    def __call__(self, sentences: int) -> None:
        self._total += sentences
        if (seconds := time.monotonic() - self._said_at) >= _SECONDS_BETWEEN_LINES:
            rate = (self._total - self._total_when_said) / seconds
            self._say(f"encoded {self._total:,} sentences so far, {rate:,.0f} a second")
            self._total_when_said, self._said_at = self._total, time.monotonic()


def unit(vectors: NDArray[np.generic]) -> Vectors:
    """Scale each vector to length 1, so that the product of two is their cosine."""
    floats = vectors.astype(np.float32, copy=False)
    scaled: Vectors = floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-9)
    return scaled


def packed(vectors: Vectors) -> bytes:
    """Give a byte for each number. That keeps a vector's direction, but not its length."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9)
    return bytes(np.round(127 * vectors / largest).astype(np.int8).tobytes())


def unpacked(data: bytes, rows: int) -> Vectors:
    """Give the vectors that `packed` was given, at length 1."""
    return unit(np.frombuffer(data, np.int8).reshape(rows, -1))
