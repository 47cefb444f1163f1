"""Recipes: the settings of a training, as data."""

from pydantic import BaseModel, ConfigDict


class Probe(BaseModel):
    """A pooled head on a frozen backbone."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    hidden: int = 256
    dropout: float = 0.4
    epochs: int = 20
    batch_size: int = 128
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
    seed: int = 0
