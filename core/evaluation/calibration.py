"""Matching stated confidence to accuracy, by one temperature."""

import numpy as np

MIN_FILMS = 20
# Films that are all read rightly would drive the temperature to zero, and confidence to 100 %.
_TEMPERATURES = np.geomspace(0.5, 8, 57)


def fit_temperature(
    logits: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The temperature with the least weighted log loss, and that loss."""
    scaled = logits.astype(np.float64) / _TEMPERATURES[:, None, None]
    losses = np.logaddexp.reduce(scaled, axis=2) - scaled[:, np.arange(len(targets)), targets]
    means = np.average(losses, axis=1, weights=weights)
    return float(_TEMPERATURES[means.argmin()]), float(means.min())
