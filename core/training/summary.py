"""A model's films in brief, for `adapt`: a few hundred blends, none of which is any one film.

A blend is the mean of one class from one source, plus a random mix of how all those films differ
from it. Blends have the films' mean and covariance. Models with the same films mix them alike, so
their blends can be read as an ensemble.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.models.head import Readout, spread
from core.models.tensors import Tensors
from core.training.snapshot import Item

_BLENDS = 512
_FILMS_PER_BLEND = 4  # At least. No film can be solved for from so few sums.
_SMALL_SOURCE = 16
_STEPS = 24  # To a deviation, in the one byte that a feature is stored in.


class Summary(NamedTuple):
    readout: Readout
    targets: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    films: bytes
    """Equal for summaries of the same films."""

    @classmethod
    def of(cls, tensors: Tensors) -> "Summary":
        mean, scale = tensors["mean"], tensors["scale"]
        pooled = tensors["pooled"].astype(np.float32) / _STEPS * scale + mean
        readout = Readout(pooled, tensors["logits"])
        return cls(readout, tensors["targets"], mean, scale, tensors["films"].tobytes())


def summarise(readout: Readout, films: Sequence[Item], classes: Sequence[str]) -> Tensors:
    """Empty if there are too few films to hide each among the others."""
    sizes, cells = Counter((film.label, film.source) for film in films), defaultdict(list)
    for row, film in enumerate(films):
        small = sizes[film.label, film.source] < _SMALL_SOURCE
        cells[film.label, "" if small else film.source].append(row)
    key = hashlib.sha256(" ".join(film.digest + film.label for film in films).encode()).digest()
    rng, both = np.random.default_rng(list(key)), np.hstack(readout)
    blends, targets = [], []
    for (label, _), rows in sorted(cells.items()):
        # Each class gets an equal share, which its sources divide by their sizes.
        share = len(rows) / sum(n for (other, _), n in sizes.items() if other == label)
        count = min(round(_BLENDS * share / len(classes)), len(rows) // _FILMS_PER_BLEND)
        mix = rng.standard_normal((count, len(rows)), np.float32) / len(rows) ** 0.5
        blends.append((mix - mix.mean(axis=1, keepdims=True) + 1 / len(rows)) @ both[rows])
        targets += [classes.index(label)] * count
    if not targets:
        return {}
    pooled, logits = np.hsplit(np.concatenate(blends), [-len(classes)])
    mean, scale = readout.pooled.mean(axis=0), spread(readout.pooled)
    return {
        "pooled": ((pooled - mean) / scale * _STEPS).round().clip(-127, 127).astype(np.int8),
        "logits": logits,
        "targets": np.array(targets),
        "mean": mean,
        "scale": scale,
        "films": np.frombuffer(hashlib.sha256(key).digest(), np.uint8),
    }
