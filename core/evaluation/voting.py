"""Joining several models' probabilities."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

Vote = Literal["mean", "plurality"]


def combine(members: Sequence[np.ndarray], vote: Vote = "mean") -> np.ndarray:
    """Each member's probabilities have the classes last, and so does the result.

    In a plurality vote the mean is one more ballot, split between the classes. That breaks a tie,
    and can overturn no lead.
    """
    stacked = np.stack(members)
    mean = stacked.mean(axis=0)
    if vote == "mean":
        return mean
    ballots = np.eye(stacked.shape[-1])[stacked.argmax(axis=-1)].sum(axis=0)
    return (ballots + mean) / (len(members) + 1)
