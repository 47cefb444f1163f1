"""Backbone weights from the Hugging Face Hub."""

from collections.abc import Callable
from io import StringIO
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from core.errors import LightboxError

OnBytes = Callable[[int, int], None]
"""Told the bytes received so far, and the bytes in all."""

# Never the pickled pytorch_model.bin, which timm's own loader would fall back on.
_WEIGHTS = "model.safetensors"


def weights_file(repository: str, on_bytes: OnBytes | None = None) -> Path:
    """The file in the Hub's cache, downloaded only if it is not there."""
    cached = try_to_load_from_cache(repository, _WEIGHTS)
    if isinstance(cached, str):
        return Path(cached)
    try:
        bar = _reporting_bar(on_bytes) if on_bytes else None
        return Path(hf_hub_download(repository, _WEIGHTS, tqdm_class=bar))
    except Exception as error:
        raise LightboxError(
            f"Could not download {repository} from the Hugging Face Hub "
            f"({type(error).__name__}). Check the network, then try again."
        ) from error


def _reporting_bar(on_bytes: OnBytes) -> Any:
    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), file=StringIO()
            )

        def display(self, *_: Any, **__: Any) -> None:
            on_bytes(int(self.n), int(self.total or 0))

    return Bar
