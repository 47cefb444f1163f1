"""Named arrays, as safetensors files hold them."""

import hashlib
from collections.abc import Mapping

import numpy as np
import safetensors.numpy

Tensors = Mapping[str, np.ndarray]


def under(prefix: str, tensors: Tensors) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": value for name, value in tensors.items()}


def part(prefix: str, tensors: Tensors) -> dict[str, np.ndarray]:
    """The reverse of `under`."""
    start = f"{prefix}."
    return {k.removeprefix(start): v for k, v in tensors.items() if k.startswith(start)}


def to_bytes(tensors: Tensors) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in tensors.items()})


def checksum(tensors: Tensors) -> str:
    return hashlib.sha256(to_bytes(tensors)).hexdigest()
