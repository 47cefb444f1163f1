"""Which side of the split a group is on."""

from collections.abc import Iterable

from core.classes import spelt_as

# In rising order of precedence.
_SPELLINGS = {
    "train": r"train(ing)?(set|data)?",
    "val": r"(val|valid|validation|validate|dev)(set|data)?",
    "test": r"(test(ing)?|holdout)(set|data)?",
}
SPLITS = tuple(_SPELLINGS)


def split_named(name: str) -> str | None:
    return spelt_as(name, _SPELLINGS)


def drawn_split(digest: str) -> str:
    """70 / 15 / 15 by the film's hash, so that labels have no say and every install agrees."""
    share = int(digest[:8], 16) / 2**32
    return "train" if share < 0.70 else "val" if share < 0.85 else "test"


def joined_split(splits: Iterable[str]) -> str:
    """The side of groups that become one: no film ever moves towards training."""
    return max(splits, key=SPLITS.index)
