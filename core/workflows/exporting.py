"""Current labels as a table that `lightbox import` reads back."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from core.annotation.consensus import State
from core.workflows.datasets import find_dataset
from core.workflows.home import Home
from db import datasets, films, labels
from db.tables import Record

COLUMNS = [
    "path",
    "sha256",
    "label",
    "source",
    "patient",
    "split",
    "dataset",
    "state",
    "conflicting_labels",
    "group",
    "folder",
    "copies",
]


def label_table(home: Home, dataset: str | None = None) -> Iterator[list[object]]:
    """The header, then one row for each film."""
    with home.db.read() as connection:
        chosen = None if dataset is None else find_dataset(connection, dataset).id
        names = {row.id: row.name for row in datasets.every(connection)}
        members, entries = defaultdict(list), defaultdict(list)
        for member in datasets.contents(connection, chosen):
            members[member.film_id].append(member)
        for entry in films.all_entries(connection):
            if chosen in (None, entry.dataset_id):
                entries[entry.film_id].append(entry)
        yield list(COLUMNS)
        for film_id, held in members.items():
            film = min(held, key=_telling)
            events = labels.standing(connection, [film_id]) if film.state == State.CONFLICT else []
            places = dict.fromkeys(posixpath.join(e.folder, e.path) for e in entries[film_id])
            places.pop(posixpath.join(film.folder, film.path))
            patient = film.patient or next(
                filter(None, (e.patient for e in entries[film_id])), None
            )
            yield [
                *(film.path, film.sha256, film.label, film.source, patient, film.split),
                "|".join(names[member.dataset_id] for member in held),
                film.state,
                "|".join(sorted({event.value for event in events})),
                *(film.group_id, film.folder, "|".join(places)),
            ]


def _telling(member: Record) -> int:
    """Of a film's datasets, one with a conflict speaks first, then one with a label."""
    return {State.CONFLICT: 0, State.LABELLED: 1}.get(member.state, 2)
