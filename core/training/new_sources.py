"""Leaving sources out in turn, to learn what a model is worth at a hospital that it never saw."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.errors import LightboxError
from core.evaluation.certainty import fit_threshold
from core.evaluation.scores import NewSources
from core.evaluation.voting import Voting
from core.training.outcome import Outcome, end_to_end, together
from core.training.snapshot import Snapshot

EACH = "each"

Sources = tuple[str, ...]


class Fold(NamedTuple):
    left_out: Sources
    members: Sequence[Outcome]
    voting: Voting

    def alone(self, member: int) -> "Fold":
        return Fold(self.left_out, [self.members[member]], Voting())


def folds_of(
    snapshot: Snapshot, asked: Sequence[str], classes: Sequence[str], log: Callable[[str], None]
) -> Iterator[tuple[Sources, Snapshot]]:
    """Each snapshot tests on the validation and test films of the sources that it leaves out.

    `asked` holds `each`, or sources with + between those that are left out together.
    """
    sources = sorted({film.source for film in snapshot.films})
    named = [
        tuple(map(str.strip, text.split("+"))) if text not in sources else (text,) for text in asked
    ]
    if len(flat := [source for fold in named for source in fold]) > len(set(flat)):
        raise LightboxError("A source is left out twice.")
    taught = snapshot.classes_to_learn(classes)
    unscored = {film.digest for film in snapshot.side("train")}
    each = [text.lower() for text in asked] == [EACH]
    for left_out in [(source,) for source in sources] if each else named:
        fold = snapshot.leaving_out(left_out)
        kept = (f for f in fold.films if f.split != "test" or f.digest not in unscored)
        fold = replace(fold, films=tuple(kept))
        try:
            fold.classes_to_learn(taught)
        except LightboxError as error:
            cause = f"{' with '.join(left_out)} cannot be left out. {error}"
            if not each:
                raise LightboxError(cause) from error
            log(cause)
        else:
            yield left_out, fold


def judged(folds: Sequence[Fold], snapshot: Snapshot) -> tuple[NewSources | None, float]:
    """The figures on test films, and the confidence from which a reading is to be `ok`.

    Validation films set that threshold. Each fold's figures use one set on the other folds alone.
    """
    joint = end_to_end([together(fold.members, fold.voting) for fold in folds])
    agreed = np.concatenate([f.voting.agreed([m.probabilities for m in f.members]) for f in folds])
    number = np.repeat(range(len(folds)), [len(fold.members[0].films) for fold in folds])
    held = {film.digest for film in snapshot.side("test")}
    test = np.array([film.digest in held for film in joint.films], bool)
    confidence = joint.probabilities.max(axis=1) * agreed
    right = joint.probabilities.argmax(axis=1) == joint.truth

    def threshold(among: np.ndarray) -> float:
        return fit_threshold(confidence[among & ~test], right[among & ~test], len(joint.classes))

    ok = test & (
        confidence >= np.array([threshold(number != n) for n in range(len(folds))])[number]
    )
    if not (scores := joint.rows(test).scores()):
        return None, threshold(number >= 0)
    figures = NewSources(
        left_out=tuple(fold.left_out for fold in folds),
        scores=scores,
        ok_share=ok[test].mean(),
        ok_accuracy=right[ok].mean() if ok.any() else None,
    )
    return figures, threshold(number >= 0)
