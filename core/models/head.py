"""The part of a model that turns a feature map into logits."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import nn

from core.models.layers import layer_words
from core.models.tensors import Tensors


class Readout(NamedTuple):
    """All that is needed of films to predict, and to adapt. One row for each."""

    pooled: np.ndarray
    logits: np.ndarray
    """Calibrated, before any correction."""

    def rows(self, chosen: np.ndarray) -> "Readout":
        return Readout(self.pooled[chosen], self.logits[chosen])


class Correction(NamedTuple):
    """What `adapt` learns: a linear term in the pooled features, added to the weakened logits."""

    trust: np.ndarray
    weight: np.ndarray
    bias: np.ndarray

    def __call__(self, pooled: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        trust, weight, bias = map(torch.tensor, self)
        return trust * logits + pooled @ weight + bias


def probabilities(readout: Readout, correction: Correction | None = None) -> np.ndarray:
    pooled, logits = map(torch.as_tensor, readout)
    return np.asarray((correction(pooled, logits) if correction else logits).double().softmax(1))


def spread(features: np.ndarray) -> np.ndarray:
    """Each column's deviation. The floor keeps one that never varied from ruling an odd film."""
    variance = features.var(axis=0)
    return np.sqrt(variance + 0.01 * variance.mean() + 1e-12)


class Standardise(nn.Module):
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, features: np.ndarray) -> None:
        self.mean, self.scale = torch.tensor(features.mean(axis=0)), torch.tensor(spread(features))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return (features - self.mean) / self.scale


class Head(nn.Module):
    temperature: torch.Tensor

    def __init__(self, layers: str, width: int, classes: int) -> None:
        """`width` is the number of features after the first layer, `pool` or `flatten`."""
        super().__init__()
        self.register_buffer("sizes", torch.tensor([width, classes]))
        self.register_buffer("temperature", torch.ones(()))
        self.correction: Correction | None = None
        (first, _), *words = layer_words(layers)
        self.pools, self.classes, self.layers = first == "pool", classes, nn.Sequential()
        for kind, number in [*words, ("dense", str(classes))]:
            if kind == "dense":
                self.layers.append(nn.Linear(width, width := int(number)))
            elif kind == "dropout":
                self.layers.append(nn.Dropout(float(number)))
            elif kind in ("relu", "gelu"):
                self.layers.append(nn.ReLU() if kind == "relu" else nn.GELU())
            else:
                self.layers.append((nn.BatchNorm1d if kind == "batchnorm" else Standardise)(width))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """Logits. A head that pools also takes maps of one cell: features pooled already."""
        pooled, logits = self.parts(maps)
        logits = self.correction(pooled, logits) if self.correction else logits
        # No probability changes, and a heatmap then shows what sets its class apart.
        return logits - logits.mean(dim=1, keepdim=True)

    def parts(self, maps: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pooled = maps.mean(dim=(2, 3))
        return pooled, self.layers(pooled if self.pools else maps.flatten(1)) / self.temperature

    def readout(self, maps: torch.Tensor) -> Readout:
        with torch.no_grad():
            return Readout(*(values.cpu().numpy() for values in self.parts(maps)))

    def probabilities(self, maps: torch.Tensor) -> np.ndarray:
        return probabilities(self.readout(maps), self.correction)

    @classmethod
    def from_weights(cls, layers: str, weights: Tensors, correction: Tensors) -> Self:
        """Frozen. Every weight must be there: none is left as it was drawn."""
        with torch.device("meta"):
            head = cls(layers, *weights["sizes"].tolist())
        head.load_state_dict({k: torch.tensor(v) for k, v in weights.items()}, assign=True)
        head.correction = Correction(**correction) if correction else None
        return head.eval().requires_grad_(False)


def state_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}
