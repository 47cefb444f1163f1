"""Matching stated confidence to accuracy, with all classes taken to be equally common."""

from typing import NamedTuple

import numpy as np

MIN_FILMS = 20
# Films that are all read rightly would drive the temperature to zero, and confidence to 100 %.
_TEMPERATURES = np.geomspace(0.5, 8, 57)
_BINS = 10


class Bin(NamedTuple):
    """The films that were read with about the same confidence."""

    confidence: float
    accuracy: float
    share: float


def even(targets: np.ndarray) -> np.ndarray:
    """Weights that add up to one, and give each class the same."""
    counts = np.bincount(targets)
    return 1 / (counts[targets] * np.count_nonzero(counts))


def can_calibrate(targets: np.ndarray, classes: int) -> bool:
    return len(targets) >= MIN_FILMS and len(set(targets)) == classes


def calibrated(logits: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    scaled = logits / temperature
    return np.exp(scaled - np.logaddexp.reduce(scaled, axis=-1, keepdims=True))


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The temperature with the least log loss, and that loss."""
    scaled = logits.astype(np.float64) / _TEMPERATURES[:, None, None]
    losses = np.logaddexp.reduce(scaled, axis=2) - scaled[:, np.arange(len(targets)), targets]
    means = losses @ even(targets)
    return float(_TEMPERATURES[means.argmin()]), float(means.min())


def fit_offsets(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """To add to the logits, so that each class gets the same probability on the whole."""
    offsets, weights = np.zeros(logits.shape[1]), even(targets)
    for _ in range(50):
        offsets -= np.log(weights @ calibrated(logits + offsets) * len(offsets) + 1e-12)
    return offsets


def reliability(probabilities: np.ndarray, targets: np.ndarray) -> list[Bin]:
    confidence, weights = probabilities.max(axis=1), even(targets)
    right, bins = probabilities.argmax(axis=1) == targets, np.ceil(confidence * _BINS)
    listed = []
    for number in np.unique(bins):
        here = weights * (bins == number)
        figures = confidence @ here / here.sum(), right @ here / here.sum(), here.sum()
        listed.append(Bin(*np.round(figures, 4).tolist()))
    return listed
