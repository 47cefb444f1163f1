"""A frozen timm network that turns films into spatial feature maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import timm
import torch
from safetensors.torch import load_file

from core.errors import LightboxError
from core.files import file_sha256
from core.imaging.preprocessing import Preprocessing
from core.models.hub import OnBytes, weights_file
from core.models.manifest import BackboneRef
from core.models.names import SHORT_NAMES


def timm_name(name: str) -> str:
    """The full timm name, with its weights tag, for a short name or any timm name."""
    short = SHORT_NAMES.get(name.lower())
    wanted = short.timm if short else name.lower().removeprefix("timm/")
    try:
        config = timm.get_pretrained_cfg(wanted)
    except RuntimeError:  # A known network with an unknown tag.
        config = None
    if config is None:
        raise LightboxError(
            f"There is no backbone {name!r}. Give a timm name or one of: {', '.join(SHORT_NAMES)}."
        )
    if not config.hf_hub_id:
        raise LightboxError(f"The backbone {name!r} has no weights on the Hugging Face Hub.")
    return f"{config.architecture}.{config.tag}" if config.tag else str(config.architecture)


class Backbone:
    """Safe to share between threads. Runs on CUDA where there is one."""

    def __init__(self, name: str, on_bytes: OnBytes | None = None) -> None:
        name = timm_name(name)
        config: Any = timm.get_pretrained_cfg(name)
        path = weights_file(config.hf_hub_id, on_bytes)
        self.ref = BackboneRef(
            name=name, sha256=file_sha256(path), size=path.stat().st_size, licence=config.license
        )
        self.preprocessing = Preprocessing(
            size=config.input_size[-1], mean=config.mean, std=config.std
        )
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.runtime = f"torch-{self.device.type}-fp32"
        try:
            network: Any = timm.create_model(
                name, pretrained=True, pretrained_cfg_overlay={"state_dict": load_file(path)}
            )
        except Exception as error:
            raise LightboxError(
                f"The weights of {name} in the Hugging Face cache are damaged ({error}). "
                f"Delete them with: hf cache rm model/{config.hf_hub_id}"
            ) from error
        if isinstance(network, timm.models.VGG):
            del network.pre_logits  # 120 million weights that come after the feature map.
        self._network = network.eval().requires_grad_(False)
        self._network.to(self.device, memory_format=torch.channels_last)

    def __call__(self, inputs: Sequence[np.ndarray]) -> torch.Tensor:
        """Feature maps on the CPU, as (films, channels, height, width)."""
        batch = torch.from_numpy(np.stack(inputs))
        with torch.no_grad():
            maps = self._network.forward_features(
                batch.to(self.device, memory_format=torch.channels_last)
            )
        return self._spatial(maps).cpu()

    def _spatial(self, maps: torch.Tensor) -> torch.Tensor:
        if maps.ndim == 3:  # A transformer's tokens: class and register tokens come first.
            side = int(maps.shape[1] ** 0.5)
            return maps[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        if getattr(self._network, "output_fmt", "NCHW") == "NHWC":
            return maps.permute(0, 3, 1, 2)
        return maps
