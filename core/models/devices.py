"""Where networks run, and in what precision."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def quick_precision() -> torch.dtype:
    """The half precision that this machine computes natively, if there is one."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def computing_in(precision: torch.dtype) -> torch.autocast:
    half = precision != torch.float32
    return torch.autocast(device().type, precision if half else None, enabled=half)


def runtime(precision: torch.dtype = torch.float32) -> str:
    name = {torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16"}[precision]
    return f"torch-{device().type}-{name}"


def hardware() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    return f"{platform.machine()} CPU, threads: {torch.get_num_threads()}"


@contextmanager
def one_thread() -> Iterator[None]:
    """For small fits. They are hardly slower, and their sums then always add up in one order."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
