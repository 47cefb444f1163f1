"""A head, written as words: `flatten, dense 128, relu, batchnorm`."""

import re

_FIRST = r"pool|flatten"
_OTHER = r"batchnorm|relu|gelu|dropout 0(\.\d+)?|dense [1-9]\d{0,3}"
_GRAMMAR = rf"({_FIRST})(, standardise)?(, ({_OTHER})){{0,20}}"


def tidy_layers(text: str) -> str:
    """In the one spelling that `layer_words` reads. The last dense layer is implied."""
    layers = ", ".join(" ".join(word.split()) for word in text.lower().split(","))
    if not re.fullmatch(_GRAMMAR, layers):
        raise ValueError(
            "a head is pool or flatten, then optionally standardise, then any of dense N, relu, "
            f"gelu, batchnorm and dropout P, with commas between, not {text!r}"
        )
    return layers


def layer_words(layers: str) -> list[tuple[str, str]]:
    """Each layer's kind, and its number if it has one."""
    return [word.partition(" ")[::2] for word in layers.split(", ")]


def pools(layers: str) -> bool:
    return layers.startswith("pool")
