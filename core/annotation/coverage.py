"""Which films to label first: those that make the labelled set look most like the whole."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

MOST_FILMS = 4000
"""To choose among. Time and memory go with the square of this."""
_DIMENSIONS, _SHARPNESS = 32, 2


def embed(features: Sequence[np.ndarray]) -> np.ndarray:
    """Points on a sphere, from each backbone's features of the same films."""
    joined = np.hstack([normalize(StandardScaler().fit_transform(each)) for each in features])
    reduction = PCA(min(_DIMENSIONS, *joined.shape), svd_solver="randomized", random_state=0)
    return np.asarray(normalize(reduction.fit_transform(joined)))


def covering_order(
    points: np.ndarray, labelled: np.ndarray, free: np.ndarray, count: int
) -> list[int]:
    """Up to `count` of the `free` films, by kernel herding.

    Each is the film most like the whole, less how like it is to those labelled or chosen before.
    """
    likeness = np.exp(_SHARPNESS * (points @ points.T - 1))
    typical = np.where(free, likeness.mean(axis=1), -np.inf)
    covered, order = likeness[labelled].sum(axis=0), []
    for taken in range(labelled.sum(), labelled.sum() + min(count, free.sum())):
        best = int((typical - covered / (taken + 1)).argmax())
        order.append(best)
        covered, typical[best] = covered + likeness[best], -np.inf
    return order
