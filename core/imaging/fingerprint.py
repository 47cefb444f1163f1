"""A 256-bit summary of a film that survives resizing, recompression and a change of contrast."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from core.imaging.radiograph import Radiograph

BYTES = 32
COPY_DISTANCE = 54
"""Fingerprints that differ in at most this many bits belong to copies of one film."""

_SIDE = 64
# The three lowest frequencies are left out: there, every chest looks like every other.
_COSINES = np.cos(np.pi * np.outer(np.arange(3, 19), np.arange(_SIDE) + 0.5) / _SIDE)


def fingerprint(film: Radiograph) -> bytes:
    thumbnail = np.asarray(film.picture.resize((_SIDE, _SIDE), Image.Resampling.BOX), np.float64)
    return np.packbits(_COSINES @ thumbnail @ _COSINES.T > 0).tobytes()


def stack(fingerprints: Sequence[bytes]) -> np.ndarray:
    """As (films, 32) bytes, the form in which a model stores them."""
    return np.frombuffer(b"".join(fingerprints), np.uint8).reshape(-1, BYTES)


class FingerprintIndex:
    """A growing list of fingerprints that can be searched for copies."""

    def __init__(self, fingerprints: np.ndarray | None = None) -> None:
        self._words = np.empty((BYTES // 8, 0), np.uint64)
        self._count = 0
        if fingerprints is not None:
            self.extend(fingerprints)

    def __contains__(self, wanted: bytes) -> bool:
        """Whether the list holds the film, or a copy of it."""
        return len(self.copies_of(wanted)) > 0

    def extend(self, fingerprints: np.ndarray) -> None:
        end = self._count + len(fingerprints)
        if end > self._words.shape[1]:
            self._words = np.pad(self._words, ((0, 0), (0, end)))
        self._words[:, self._count : end] = fingerprints.view(np.uint64).T
        self._count = end

    def copies_of(self, wanted: bytes) -> np.ndarray:
        """Positions in the list."""
        distance = np.zeros(self._count, np.uint16)
        for words, word in zip(self._words, np.frombuffer(wanted, np.uint64), strict=True):
            distance += np.bitwise_count(words[: self._count] ^ word)
        return np.flatnonzero(distance <= COPY_DISTANCE)
