"""Joining several models' probabilities."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from core.evaluation.calibration import calibrated

Vote = Literal["mean", "plurality"]


class Voting(NamedTuple):
    vote: Vote = "mean"
    shares: tuple[float, ...] = ()
    """How much each member counts. With none, all count alike."""
    temperature: float = 1.0

    def __call__(self, members: Sequence[np.ndarray]) -> np.ndarray:
        """Each member's probabilities have the classes last, and so does the result.

        In a plurality vote the mean is one more ballot, split between the classes. That breaks a
        tie, and can overturn no lead of a whole ballot.
        """
        stacked = np.stack(members)
        joint = self.mean(stacked)
        if self.vote == "plurality":
            ballots = self.mean(np.eye(stacked.shape[-1])[stacked.argmax(axis=-1)])
            joint = (len(members) * ballots + joint) / (len(members) + 1)
        if self.temperature == 1:
            return joint
        return calibrated(np.log(joint + 1e-12), self.temperature)

    def agreed(self, members: Sequence[np.ndarray]) -> np.ndarray:
        """Whether more than half of the vote is for the joint reading."""
        behind = np.stack(members).argmax(axis=-1) == self(members).argmax(axis=-1)
        return self.mean(behind) > 0.5 + 1e-9

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Over the members, which come first."""
        return np.average(values, axis=0, weights=self.shares or np.ones(len(values)))
