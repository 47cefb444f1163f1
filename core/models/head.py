"""The small trained part of a model."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import nn


class PooledHead(nn.Module):
    """Average the feature map, standardise it, and classify it through one hidden layer or none."""

    mean: torch.Tensor
    scale: torch.Tensor
    temperature: torch.Tensor

    def __init__(self, channels: int, classes: int, hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))
        self.register_buffer("temperature", torch.ones(()))
        self.hidden = (
            nn.Sequential(nn.Linear(channels, hidden), nn.GELU()) if hidden else nn.Identity()
        )
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden or channels, classes)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Logits, from feature maps or from features that are pooled already."""
        pooled = features.mean(dim=(2, 3)) if features.ndim == 4 else features
        standard = self.dropout((pooled - self.mean) / self.scale)
        logits: torch.Tensor = self.output(self.hidden(standard)) / self.temperature
        # No probability changes, and a heatmap then shows what sets its class apart.
        return logits - logits.mean(dim=1, keepdim=True)

    def probabilities(self, features: torch.Tensor | np.ndarray) -> np.ndarray:
        with torch.no_grad():
            logits = self(torch.as_tensor(features))
        return np.asarray(logits.double().softmax(dim=1))

    def weights(self) -> dict[str, np.ndarray]:
        return {f"head.{name}": value.numpy() for name, value in self.state_dict().items()}

    @classmethod
    def from_weights(cls, weights: Mapping[str, np.ndarray]) -> Self:
        """Frozen. Every weight must be there: none is left as it was drawn."""
        state = {
            name.removeprefix("head."): torch.tensor(value)
            for name, value in weights.items()
            if name.startswith("head.")
        }
        hidden = len(state.get("hidden.0.bias", ()))
        head = cls(len(state["mean"]), len(state["output.bias"]), hidden)
        head.load_state_dict(state, strict=True)
        return head.eval().requires_grad_(False)
