"""A training's state after an epoch, from which it goes on as if it had never stopped."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
import torch
from pydantic import BaseModel

from core.evaluation.scores import Epoch
from core.files import write_whole
from core.models.tensors import Tensors, part, to_bytes, under


class Standing(BaseModel):
    epochs: list[Epoch] = []
    kept_epoch: int = 0
    merit: tuple[float, float] | None = None
    """Of the kept epoch. More is better."""
    finished: bool = False


@dataclass
class Checkpoint:
    standing: Standing = field(default_factory=Standing)
    kept: Tensors = field(default_factory=dict)
    latest: Tensors = field(default_factory=dict)
    optimiser: Tensors = field(default_factory=dict)

    def save(self, path: Path) -> None:
        tensors = {"standing": np.frombuffer(self.standing.model_dump_json().encode(), np.uint8)}
        for name in ("kept",) if self.standing.finished else ("kept", "latest", "optimiser"):
            tensors |= under(name, getattr(self, name))
        write_whole(path, to_bytes(tensors))

    @classmethod
    def load(cls, path: Path) -> Self:
        """A fresh one, if the file is missing or damaged."""
        try:
            tensors = safetensors.numpy.load_file(path)
        except (FileNotFoundError, safetensors.SafetensorError):
            return cls()
        standing = Standing.model_validate_json(tensors["standing"].tobytes())
        return cls(standing, *(part(name, tensors) for name in ("kept", "latest", "optimiser")))


def optimiser_state(optimiser: torch.optim.Optimizer) -> Tensors:
    return {
        f"{number}.{name}": value.cpu().numpy()
        for number, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: Tensors) -> None:
    state: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in tensors.items():
        number, name = key.split(".")
        state[int(number)][name] = torch.tensor(value)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
