"""The films that can be trained on or scored, and which of them a model has seen."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from core.annotation.consensus import State
from core.imaging.fingerprint import FingerprintIndex
from core.training.feature_cache import forget_features
from core.training.snapshot import Item
from core.workflows.datasets import find_dataset
from core.workflows.home import Home
from db import datasets, films
from db.tables import Record


class Holdings(NamedTuple):
    """What some datasets hold. A film is there once, however many of them have it."""

    datasets: tuple[str, ...]
    labelled: list[Record]
    others: list[Record]


def holdings(home: Home, names: Iterable[str]) -> Holdings:
    """A film that the datasets disagree on, or whose copies they do, counts as unlabelled."""
    with home.db.read() as connection:
        found = {row.id: row.name for row in (find_dataset(connection, name) for name in names)}
        rows = [row for each in sorted(found) for row in datasets.contents(connection, each)]
    claims: dict[int, dict[int, set[str | None]]] = defaultdict(lambda: defaultdict(set))
    for row in rows if len(found) > 1 else ():
        if row.state != State.UNLABELLED:
            claims[row.copy_set][row.dataset_id].add(
                row.label if row.state == State.LABELLED else None
            )
    disputed = {key for key, said in claims.items() if len(set(map(frozenset, said.values()))) > 1}
    labelled = {
        row.digest: row
        for row in reversed(rows)
        if row.state == State.LABELLED and row.copy_set not in disputed
    }
    others = {row.digest: row for row in rows if row.digest not in labelled}
    return Holdings(
        tuple(found[each] for each in sorted(found)),
        [labelled[digest] for digest in sorted(labelled)],
        list(others.values()),
    )


def dataset_names(home: Home) -> list[str]:
    with home.db.read() as connection:
        return [dataset.name for dataset in datasets.every(connection)]


def item(row: Record) -> Item:
    return Item(row.digest, row.label, row.split, row.group_id, row.source, row.fingerprint)


class Relatives:
    """A film counts as trained on if a model saw it, a copy, or another film of its group."""

    def __init__(self, home: Home, digests: Collection[str]) -> None:
        with home.db.read() as connection:
            every = films.all_grouped(connection)
        wanted = set(digests)
        self._films = [film for film in every if film.digest in wanted]
        groups = {film.group_id for film in self._films}
        self._relatives = [film for film in every if film.group_id in groups]
        self._seen: dict[bytes, set[str]] = {}

    def seen_by(self, *trained_on: np.ndarray) -> set[str]:
        """The digests of the films that any of these models saw."""
        return {digest for each in trained_on for digest in self._seen_by(each)}

    def _seen_by(self, trained_on: np.ndarray) -> set[str]:
        key = trained_on.tobytes()  # An ensemble's members mostly saw the same films.
        if key not in self._seen:
            index, exact = FingerprintIndex(trained_on), set(map(bytes, trained_on))
            groups = {
                film.group_id
                for film in self._relatives
                if film.fingerprint in exact or film.fingerprint in index
            }
            self._seen[key] = {film.digest for film in self._films if film.group_id in groups}
        return self._seen[key]


def film_ids(home: Home) -> dict[str, int]:
    """By digest."""
    with home.db.read() as connection:
        return {film.digest: film.id for film in films.all_grouped(connection)}


def forget_deleted(home: Home, digests: Iterable[str]) -> None:
    """After computing features: a film may have been deleted just before its own were saved."""
    forget_features(home.features, set(digests) - film_ids(home).keys())


def digests_of(films: Sequence[Item | Record]) -> list[str]:
    return [film.digest for film in films]
