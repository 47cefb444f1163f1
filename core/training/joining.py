"""The settings of an ensemble that is made from trained models."""

from pydantic import BaseModel

from core.evaluation.certainty import LEAST
from core.evaluation.voting import Vote, Voting


class Joining(BaseModel):
    vote: Vote = "mean"
    shares: tuple[float, ...] = ()
    temperature: float = 1
    sure_from: float = LEAST

    @property
    def voting(self) -> Voting:
        return Voting(self.vote, self.shares, self.temperature)
