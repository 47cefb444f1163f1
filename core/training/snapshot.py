"""A frozen list of films, labels and splits, and the other splits that an experiment draws."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from core.classes import as_class, in_order
from core.errors import LightboxError
from core.imaging.fingerprint import stack
from core.models.manifest import TrainingData

FEWEST_FILMS = 8


class Item(NamedTuple):
    digest: str
    label: str
    split: str
    group: int
    source: str
    fingerprint: bytes


@dataclass(frozen=True)
class Snapshot:
    datasets: tuple[str, ...]
    films: tuple[Item, ...]

    @classmethod
    def of(cls, datasets: Iterable[str], films: Iterable[Item]) -> Self:
        """Ordered and numbered by the films alone, so that the order of import has no say."""
        numbers: dict[int, int] = {}
        items = (f._replace(group=numbers.setdefault(f.group, len(numbers))) for f in sorted(films))
        return cls(tuple(datasets), tuple(items))

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(json.dumps([film[:-1] for film in self.films]).encode()).hexdigest()

    def side(self, *splits: str) -> list[Item]:
        return [film for film in self.films if film.split in splits]

    def with_splits(self, splits: Iterable[str]) -> Self:
        pairs = zip(self.films, splits, strict=True)
        return replace(self, films=tuple(film._replace(split=str(split)) for film, split in pairs))

    def drawn(self, test: float, validation: float, seed: int, fold: int = 0) -> Self:
        """With these shares of each class's groups. No two folds share a test film."""
        place = (places(self.films, seed) - fold * test) % 1
        sides = np.select([place < test, place < test + validation], ["test", "val"], "train")
        return self.with_splits(sides)

    def leaving_out(self, sources: Collection[str]) -> Self:
        """Those sources' films are the test side, and no film of their groups is trained on."""
        if unknown := set(sources) - (known := {film.source for film in self.films}):
            raise LightboxError(
                f"No labelled film is from {', '.join(sorted(unknown))}. The sources are: "
                f"{', '.join(sorted(known))}."
            )
        groups = {film.group for film in self.films if film.source in sources}
        kept = [f for f in self.films if f.group not in groups and f.split != "test"]
        out = [film._replace(split="test") for film in self.films if film.source in sources]
        return self.of(self.datasets, kept + out)

    def in_classes(self, classes: Collection[str]) -> list[Item]:
        """The films that count as one of these classes, labelled as that."""
        mapped = ((film, as_class(film.label, classes)) for film in self.films)
        return [film._replace(label=label) for film, label in mapped if label]

    def classes_to_learn(self, wanted: Collection[str]) -> tuple[str, ...]:
        """Those wanted or, with none, all. Refuses a snapshot that cannot teach them."""
        classes = in_order(wanted or (film.label for film in self.films))
        taught = Counter(film.label for film in self.in_classes(classes) if film.split == "train")
        where = f"The train split of {', '.join(self.datasets)}"
        if taught.total() < FEWEST_FILMS:
            raise LightboxError(
                f"Too few labels. {where} has {taught.total()} labelled films, and training needs "
                f"{FEWEST_FILMS} or more, of two classes or more."
            )
        if len(classes) < 2:
            raise LightboxError(
                f"A class is missing. Training needs two classes or more, and there is only "
                f"{classes[0]}. The adapt recipe can use labels of one class."
            )
        if missing := [key for key in classes if key not in taught]:
            raise LightboxError(
                f"A class is missing. {where} has no film of {', '.join(missing)}. Label more "
                f"films, or set classes to those that it has: {', '.join(in_order(taught))}."
            )
        return classes

    def described(self, used: Sequence[Item]) -> TrainingData:
        """For the manifest of a model that was trained and validated on `used`."""
        sides = Counter(film.split for film in used)
        by_source: dict[str, dict[str, int]] = {}
        for (source, label), count in sorted(Counter((f.source, f.label) for f in used).items()):
            by_source.setdefault(source, {})[label] = count
        return TrainingData(
            datasets=self.datasets,
            snapshot=self.hash,
            train=len(used) - sides["val"],
            validation=sides["val"],
            by_source=by_source,
        )


def places(films: Sequence[Item], seed: int) -> np.ndarray:
    """A number between 0 and 1 for each film: one for a whole group, and even within each class."""
    labels = {film.group: film.label for film in reversed(films)}
    sizes = Counter(film.group for film in films)
    place: dict[int, float] = {}
    rng = np.random.default_rng(seed)
    for label in sorted(set(labels.values())):
        groups = rng.permutation(sorted(group for group in labels if labels[group] == label))
        counts = np.array([sizes[group] for group in groups])
        # The offset keeps a group off the borders between folds, where rounding would decide.
        middles = (counts.cumsum() - counts * rng.uniform(0.4, 0.6)) / counts.sum()
        place |= dict(zip(groups, middles, strict=True))
    return np.array([place[film.group] for film in films])


def fingerprints(films: Sequence[Item], *others: np.ndarray) -> np.ndarray:
    """As a set, the form in which a model stores them."""
    return np.unique(np.concatenate([stack([f.fingerprint for f in films]), *others]), axis=0)
