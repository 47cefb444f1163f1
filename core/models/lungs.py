"""The lung finder: a frozen MobileNetV2 at 128 px, and a small decoder that draws the lungs."""

import hashlib
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image
from torch import nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate, layer_norm

from core.errors import BrokenModel
from core.imaging.lung_field import LungField
from core.imaging.radiograph import Radiograph

SIDE = 128
TRUNK = "mobilenetv2_100.ra_in1k"
WEIGHTS = Path(__file__).with_name("lungs.safetensors")
# Saved models read what these weights find. Other weights need another `fit` in their manifests.
SHA256 = "877241dd0bc52aca9df09a87b9d0c06ecc2c5c657c40b109306da6b8257828a7"
_TAPS, _WIDTH = {1: 24, 2: 32, 4: 96, 6: 320}, 32
_opening = threading.Lock()


class Sight(NamedTuple):
    """What one pass makes of a picture."""

    lungs: LungField
    features: np.ndarray
    """For the gate: the trunk's, pooled over the whole and each quarter, and a coarse picture."""


_sights: WeakKeyDictionary[Radiograph, Sight] = WeakKeyDictionary()


class LungFinder(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.trunk: Any = timm.create_model(TRUNK, pretrained, num_classes=0).requires_grad_(False)
        self.taps = nn.ModuleList(nn.Conv2d(channels, _WIDTH, 1) for channels in _TAPS.values())
        self.steps = nn.ModuleList(nn.Sequential(_block(), _block()) for _ in _TAPS)
        self.draw = nn.Conv2d(_WIDTH, 1, 1)

    def forward(self, pictures: Sequence[Image.Image]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each picture's logits of lung, a quarter of `SIDE` across, and its features."""
        squares = np.array([each.resize((SIDE, SIDE), Image.Resampling.BOX) for each in pictures])
        grey = (torch.from_numpy(squares)[:, None] / 255 - 0.45) / 0.225
        maps = grey.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        maps, tapped = self.trunk.bn1(self.trunk.conv_stem(maps)), []
        for number, stage in enumerate(self.trunk.blocks):
            maps = stage(maps)
            if number in _TAPS:
                tapped.append(maps)
        drawn = torch.zeros(1, 1, 1, 1)
        for tap, step, seen in reversed(list(zip(self.taps, self.steps, tapped, strict=True))):
            drawn = step(tap(seen) + interpolate(drawn, seen.shape[2:], mode="bilinear"))
        pooled = self.trunk.bn2(self.trunk.conv_head(maps)).mean(dim=(2, 3))
        quarters = [adaptive_avg_pool2d(seen, 2) for seen in tapped]
        outline = layer_norm(adaptive_avg_pool2d(grey, 16), (16, 16))
        features = torch.cat([each.flatten(1) for each in (pooled, *quarters, outline)], dim=1)
        return self.draw(drawn)[:, 0], features


def look(pictures: Sequence[Image.Image]) -> list[Sight]:
    """Always on the CPU and in full precision, so that every machine cuts a film alike."""
    with _opening:
        finder = _finder()
    with torch.inference_mode():
        logits, features = finder(pictures)
        fine = interpolate(logits[:, None], scale_factor=2, mode="bilinear")[:, 0]
    pairs = zip(fine.numpy() > 0, features.numpy(), strict=True)
    return [Sight(LungField.of(mask), row) for mask, row in pairs]


def sight_of(film: Radiograph) -> Sight:
    """Kept for as long as the film is, so that the gate and the models share one pass."""
    if film not in _sights:
        (_sights[film],) = look([film.picture])
    return _sights[film]


@cache
def _finder() -> LungFinder:
    data = WEIGHTS.read_bytes() if WEIGHTS.is_file() else b""
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise BrokenModel("The lung finder's weights are missing or damaged. Install again.")
    with torch.device("meta"):  # Draws no random number, which a training may be relying on.
        finder = LungFinder()
    finder.load_state_dict(safetensors.torch.load(data), assign=True)
    return finder.float().eval().to(memory_format=torch.channels_last)


def _block() -> nn.Sequential:
    convolution = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(_WIDTH), nn.ReLU(inplace=True))
