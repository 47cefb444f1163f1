"""A network with fixed weights, the publisher's or a model's own, that is built on first use."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from core.errors import BrokenModel
from core.files import file_sha256
from core.models.devices import computing_in, device
from core.models.manifest import BackboneRef
from core.models.networks import Network, configuration
from core.models.public_weights import OnBytes, read_weights, weights_file
from core.models.tensors import Tensors, checksum, expanded


class Backbone:
    """Safe to share between threads, once used. Runs on CUDA where there is one."""

    def __init__(
        self, ref: BackboneRef, size: int, own: Tensors, on_bytes: OnBytes | None = None
    ) -> None:
        self.ref, self._size, self._own, self._on_bytes = ref, size, own, on_bytes
        self._network: Network | None = None

    @classmethod
    def public(cls, name: str, size: int, on_bytes: OnBytes | None = None) -> Self:
        path, licence = weights_file(name, on_bytes), configuration(name).license
        ref = BackboneRef(
            name=name, sha256=file_sha256(path), size=path.stat().st_size, licence=licence
        )
        return cls(ref, size, {})

    def __call__(
        self, inputs: Sequence[np.ndarray], precision: torch.dtype = torch.float32
    ) -> torch.Tensor:
        """Feature maps on the CPU, as (films, channels, height, width)."""
        network = self.prepare()
        with torch.no_grad(), computing_in(precision):
            return network(torch.from_numpy(np.stack(inputs)).to(device())).float().cpu()

    def prepare(self) -> Network:
        if self._network is None:
            self._network = self.build().eval().requires_grad_(False).to(device())
            self._own, self._on_bytes = {}, None
        return self._network

    def build(self) -> Network:
        """A network that the caller may train. Own weights can be built only before `prepare`."""
        name = self.ref.name
        if self.ref.own:
            network = Network(name, self._size)
            network.keep_blocks(self.ref.blocks)
            try:
                network.load_state_dict(
                    {k: torch.tensor(v) for k, v in expanded(self._own).items()}
                )
            except RuntimeError as error:
                raise BrokenModel(f"The model's weights do not fit {name}.") from error
            return network
        path = weights_file(name, self._on_bytes)
        if file_sha256(path) != self.ref.sha256:
            raise BrokenModel(
                f"The weights of {name} in the download cache are not those that the model was "
                "trained on."
            )
        try:
            return Network(name, self._size, read_weights(path))
        except Exception as error:
            raise BrokenModel(
                f"The weights of {name} in the download cache are damaged, or take no input of "
                f"{self._size} px ({type(error).__name__}). size=0 gives it its own."
            ) from error


def own_ref(name: str, own: Tensors, blocks: int) -> BackboneRef:
    size, licence = sum(value.nbytes for value in own.values()), configuration(name).license
    return BackboneRef(
        name=name, sha256=checksum(own), size=size, licence=licence, own=True, blocks=blocks
    )
