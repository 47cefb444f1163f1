"""A model's probabilities on labelled films."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from core.evaluation.metrics import score
from core.evaluation.scores import Scores
from core.evaluation.voting import Voting
from core.training.snapshot import Item


class Outcome(NamedTuple):
    classes: tuple[str, ...]
    films: Sequence[Item]
    probabilities: np.ndarray

    @property
    def readings(self) -> list[str]:
        return [self.classes[at] for at in self.probabilities.argmax(axis=1)]

    @property
    def truth(self) -> np.ndarray:
        return np.array([self.classes.index(film.label) for film in self.films], int)

    def rows(self, chosen: np.ndarray) -> "Outcome":
        """`chosen` is true for the films to keep."""
        return Outcome(self.classes, list(compress(self.films, chosen)), self.probabilities[chosen])

    def columns(self, classes: Sequence[str]) -> np.ndarray:
        return self.probabilities[:, [self.classes.index(key) for key in classes]]

    def scores(self) -> Scores | None:
        if not self.films:
            return None
        _, labels, _, groups, sources, _ = zip(*self.films, strict=True)
        return score(self.classes, labels, self.probabilities, sources, groups)


def together(members: Sequence[Outcome], voting: Voting) -> Outcome:
    """Of several models on the same films."""
    classes, films, _ = members[0]
    return Outcome(classes, films, voting([each.columns(classes) for each in members]))


def end_to_end(folds: Sequence[Outcome]) -> Outcome:
    """Of one recipe on the test films of several folds."""
    classes, films = folds[0].classes, [film for fold in folds for film in fold.films]
    return Outcome(classes, films, np.concatenate([fold.columns(classes) for fold in folds]))
