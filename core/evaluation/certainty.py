"""How confident a reading must be to count as `ok`."""

import numpy as np

LEAST = 0.5
WANTED_ACCURACY, LEAST_SHARE = 0.9, 0.4


def least(classes: int) -> float:
    """Of two classes, one always has half."""
    return round(max(LEAST, 1 / classes + 0.25), 2)


def fit_threshold(confidence: np.ndarray, right: np.ndarray, classes: int) -> float:
    """The lowest above which the wanted accuracy is reached.

    It rises no further than leaves the least share of films `ok`: a model that is always unsure
    tells nothing, and its card says what `ok` is worth.
    """
    chosen = least(classes)
    for threshold in np.arange(round(100 * chosen), 100) / 100 if len(right) else ():
        sure = confidence >= threshold
        if sure.mean() < LEAST_SHARE:
            break
        chosen = float(threshold)
        if right[sure].mean() >= WANTED_ACCURACY:
            break
    return chosen
