"""How confident a reading must be to count as `ok`."""

import numpy as np

LEAST = 0.5
WANTED_ACCURACY, LEAST_SHARE = 0.9, 0.4
_THRESHOLDS = np.arange(100 * LEAST, 100) / 100


def fit_threshold(confidence: np.ndarray, right: np.ndarray) -> float:
    """The lowest above which the wanted accuracy is reached.

    It rises no further than leaves the least share of films `ok`: a model that is always unsure
    tells nothing, and its card says what `ok` is worth.
    """
    chosen = LEAST
    for threshold in _THRESHOLDS if len(right) else ():
        sure = confidence >= threshold
        if sure.mean() < LEAST_SHARE:
            break
        chosen = float(threshold)
        if right[sure].mean() >= WANTED_ACCURACY:
            break
    return chosen
