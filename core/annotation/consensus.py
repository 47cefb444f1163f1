"""The one rule that gives a film's current label."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    UNLABELLED = "unlabelled"
    LABELLED = "labelled"
    CONFLICT = "conflict"


class Current(NamedTuple):
    state: State
    label: str | None = None


def current_label(
    classes: Collection[str], own: Collection[str], copies: Collection[str]
) -> Current:
    """From the imported labels of a film and of its near copies, in whichever dataset.

    A dataset ignores labels outside its classes. A near copy can contest a label, but gives none.
    """
    labels = set(own) & set(classes)
    if not labels:
        return Current(State.UNLABELLED)
    if len(labels | (set(copies) & set(classes))) > 1:
        return Current(State.CONFLICT)
    return Current(State.LABELLED, labels.pop())
