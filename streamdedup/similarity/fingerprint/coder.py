"""From text to token codes and hashes, without a Python step for every token."""

import threading
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.ragged import Ragged
from streamdedup.similarity.fingerprint.simhash import feature_hashes
from streamdedup.similarity.fingerprint.sketch import word_codes
from streamdedup.similarity.text.boundaries import Tokens, find_tokens, unspaced_script_of
from streamdedup.similarity.text.normalise import Lexicon
from streamdedup.similarity.text.rulebook import merged, shipped_rules

_INVISIBLE = range(2**16, 2**16 + 1)  # This code lies past every real one.
_CODE_BITS = 17
_CACHE_BITS = 19
_BASE = 0x9E3779B97F4A7C15


class Encoded(NamedTuple):
    """Has a row for each text, with an entry for each token. Those are little-endian."""

    tokens: Tokens
    codes: Ragged[np.uint16]
    hashes: Ragged[np.uint64]


class TokenCoder:
    """Remembers the tokens it has spelled and hashed, in a cache of fixed size.

    Threads may share one, as those of `serve` that fingerprint and that judge do.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        # A row has two numbers: a token's hash, and its key shifted left to make room for its code.
        # The key's top bits are lost by that shift, but they are the number of the row.
        self._cache = np.zeros((2**_CACHE_BITS, 2), dtype="<u8")
        self._powers = self._inverse_powers = np.empty(0, dtype=np.uint64)
        self._lock = threading.Lock()

    def encode(self, *texts: str) -> Encoded:
        """Give the tokens of the texts, with their codes and hashes. Invisible ones are dropped."""
        tokens = find_tokens(*texts, whole_korean_words=self.lexicon.whole_korean_words)
        with self._lock:
            keys = self._keys(tokens)
            slots = (keys >> np.uint64(64 - _CACHE_BITS)).view(np.int64)
            rows = self._cache.take(slots, axis=0)
            missing = ((rows[:, 1] ^ (keys << _CODE_BITS)) >= 2**_CODE_BITS).nonzero()[0]
            if len(missing):
                self._cache[slots[missing]] = rows[missing] = self._new_rows(tokens, keys, missing)
        hashes, token_codes = rows[:, 0].copy(), rows[:, 1].astype(np.uint32) & (2**_CODE_BITS - 1)
        if token_codes.max(initial=0) >= _INVISIBLE.start:
            visible = token_codes < _INVISIBLE.start
            tokens = tokens._replace(starts=tokens.starts[visible], ends=tokens.ends[visible])
            hashes, token_codes = hashes[visible], token_codes[visible]
        bounds = tokens.starts.searchsorted(tokens.offsets)
        return Encoded(tokens, Ragged(token_codes.astype("<u2"), bounds), Ragged(hashes, bounds))

    def encode_and_count(self, texts: list[str], counted: list[str]) -> tuple[Encoded, list[int]]:
        """Encode texts for fingerprints, and count the tokens of each of `counted` in that pass.

        The rows of `counted` follow those of `texts`.
        """
        encoded = self.encode(*texts, *counted)
        return encoded, encoded.codes.lengths()[len(texts) :].tolist()

    def _keys(self, tokens: Tokens) -> NDArray[np.uint64]:
        """Give a polynomial hash of each token as written, from a running sum over the text."""
        length = len(tokens.characters)
        if length > len(self._powers):
            self._powers = np.full(2 * length, _BASE, dtype=np.uint64).cumprod()
            inverse = pow(_BASE, -1, 2**64)
            self._inverse_powers = np.full(2 * length, inverse, dtype=np.uint64).cumprod()
        sums = tokens.characters.astype(np.uint64)
        sums *= self._powers[:length]
        sums.cumsum(out=sums)
        before = tokens.starts - 1
        keys: NDArray[np.uint64] = sums.take(tokens.ends - 1) - sums.take(before)
        keys *= self._inverse_powers.take(before)  # So a token's position plays no part.
        return keys

    def _new_rows(
        self, tokens: Tokens, keys: NDArray[np.uint64], missing: NDArray[np.intp]
    ) -> NDArray[np.uint64]:
        new_keys, first, position = np.unique(keys[missing], return_index=True, return_inverse=True)
        examples = missing[first]
        written = tokens._replace(starts=tokens.starts[examples], ends=tokens.ends[examples])
        hashes, token_codes = self._hashes_and_codes(written.strings())
        rows = np.stack([hashes, new_keys << _CODE_BITS | token_codes], axis=1)
        return rows.take(position, axis=0)

    def _hashes_and_codes(self, tokens: list[str]) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        words = self.lexicon.word_for_each(tokens)
        hashes, token_codes = feature_hashes(words), word_codes(words).astype(np.uint64)
        for at, codes in enumerate(map(self._code_range, words)):
            if codes is not parameters.WORDS:
                token_codes[at] = codes[int(hashes[at]) % len(codes)]
        token_codes[np.array([token[0].isupper() for token in tokens])] |= parameters.CAPITAL
        return hashes, token_codes

    def _code_range(self, word: str) -> range:
        if not word:
            return _INVISIBLE
        if word[-1].isdigit():
            return parameters.FIGURES
        script = unspaced_script_of(word) if len(word) == 1 else None
        if script and not (script == "hangul" and self.lexicon.whole_korean_words):
            return parameters.UNSPACED_LETTERS if script == "alphabet" else parameters.IDEOGRAPHS
        return parameters.STOP_WORDS if word in self.lexicon.stop_words else parameters.WORDS


@cache
def shipped_coder() -> TokenCoder:
    """Give a coder for words that come without an article, and so without a recipe."""
    return TokenCoder(Lexicon(merged(shipped_rules())))
