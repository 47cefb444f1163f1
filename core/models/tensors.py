"""Named arrays, as safetensors files hold them."""

import hashlib
from collections.abc import Mapping

import numpy as np
import safetensors.numpy

Tensors = Mapping[str, np.ndarray]

_STEP = ":step"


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


def compacted(tensors: Tensors) -> dict[str, np.ndarray]:
    """Each matrix and kernel in 8 bits, with a step for each output."""
    result = dict(tensors)
    for name, value in tensors.items():
        if value.ndim > 1 and name.endswith(".weight"):
            step = abs(value).max(axis=tuple(range(1, value.ndim)), keepdims=True) / 127 + 1e-20
            result |= {name: (value / step).round().astype(np.int8), name + _STEP: step}
    return result


def expanded(tensors: Tensors) -> dict[str, np.ndarray]:
    """The reverse of `compacted`. Other tensors pass as they are."""
    return {
        name: value * tensors[name + _STEP] if name + _STEP in tensors else value
        for name, value in tensors.items()
        if not name.endswith(_STEP)
    }
