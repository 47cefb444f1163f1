"""The label history as a table, and reading it back from a zip export."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError, field_validator
from sqlalchemy import Connection

from core.annotation.consensus import Kind
from core.classes import class_list
from core.datasets.reader import HISTORY, SETTINGS
from core.datasets.sheets import BadTable, read_sheets, table_bytes
from core.datasets.trees import Tree
from core.progress import Progress
from core.workflows.current_labels import refresh
from core.workflows.datasets import MAX_CLASSES, find_dataset, open_dataset
from core.workflows.home import Home
from db import datasets, labels, users
from db.tables import Record

_AT_ONCE = 500


class DatasetSettings(BaseModel):
    format: Literal[1] = 1
    classes: list[str] = Field(max_length=MAX_CLASSES)
    reads: Literal[1, 2]
    reference: bool

    @field_validator("classes")
    @classmethod
    def _as_keys(cls, names: list[str]) -> list[str]:
        return class_list(names)


class _Event(BaseModel):
    event: str
    film: str
    kind: Kind
    value: str | None = None
    who: str | None = Field(None, max_length=64)
    when: AwareDatetime
    seconds: float | None = Field(None, allow_inf_nan=False)
    blind: bool | None = None
    note: str | None = None
    revokes: str | None = None
    reference: bool = False


def history_table(connection: Connection, films: Sequence[Record]) -> Iterator[list[object]]:
    """The header, then every event of these films, oldest first."""
    paths = {film.film_id: film.path for film in reversed(films)}
    yield [*_Event.model_fields, "path", "dataset"]
    for e in labels.history(connection):
        if e.film_id in paths:
            when = e.created_at.replace(tzinfo=UTC).isoformat()
            yield [
                e.token,
                e.digest,
                e.kind,
                e.value,
                e.who,
                when,
                e.seconds,
                e.blind,
                e.note,
                e.revoked_token,
                e.reference and e.kind == Kind.IMPORTED,
                paths[e.film_id],
                e.dataset,
            ]


@dataclass(frozen=True)
class Archive:
    """What a zip export of one dataset holds besides its films."""

    settings: DatasetSettings
    events: list[_Event]

    def open_dataset(self, connection: Connection, name: str) -> None:
        """A dataset that exists already keeps its own settings, and gains any missing class."""
        if datasets.named(connection, name) is None:
            datasets.add(connection, name, **self.settings.model_dump(exclude={"format"}))
        open_dataset(connection, name, self.settings.classes)

    def restore(self, home: Home, name: str, progress: Progress) -> int:
        """Add the events that are not here yet. Someone unknown gets a disabled account."""
        added = 0
        for start in range(0, len(self.events), _AT_ONCE):
            with home.db.write() as connection:
                dataset = find_dataset(connection, name)
                films = [
                    _restore(connection, dataset, e) for e in self.events[start : start + _AT_ONCE]
                ]
                changed = [film for film in films if film is not None]
                refresh(connection, changed)
            added += len(changed)
            progress("Restoring labels", min(start + _AT_ONCE, len(self.events)), len(self.events))
        return added


def read_archive(tree: Tree, top: str) -> Archive | None:
    if not {SETTINGS, HISTORY} <= set(tree.children(top)[1]):
        return None
    settings, history = (
        table_bytes(tree, posixpath.join(top, name)) for name in (SETTINGS, HISTORY)
    )
    (_, header), *rows = next(iter(read_sheets(history, lambda cells: "revokes" in cells).values()))
    place = SETTINGS
    try:
        archive = Archive(DatasetSettings.model_validate_json(settings), [])
        for number, cells in rows:
            place = f"{HISTORY} row {number}"
            archive.events.append(
                _Event.model_validate({k: v for k, v in zip(header, cells, strict=False) if v})
            )
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadTable(f"{place}: {' '.join(map(str, fault['loc']))}: {fault['msg']}.") from error
    return archive


def _given_in(connection: Connection, dataset: Record, event: _Event) -> int:
    """Being reference truth goes by dataset, so a label that differs in that needs another."""
    if event.kind != Kind.IMPORTED or event.reference == dataset.reference:
        return dataset.id
    name = f"{dataset.name} ({'reference' if event.reference else 'other'} labels)"
    if other := datasets.named(connection, name):
        return other.id
    return datasets.add(connection, name, dataset.classes, reference=event.reference)


def _restore(connection: Connection, dataset: Record, event: _Event) -> int | None:
    """The film's id, if the event was added."""
    member = datasets.member(connection, dataset.id, event.film)
    revoked = labels.by_token(connection, event.revokes) if event.revokes else None
    if member is None or labels.by_token(connection, event.event):
        return None
    if event.revokes and (revoked is None or revoked.film_id != member.film_id):
        return None
    user_id = None
    if event.who:
        user = users.named(connection, event.who)
        user_id = user.id if user else users.add(connection, event.who, "annotator", disabled=True)
    labels.add(
        connection,
        **event.model_dump(include={"kind", "value", "seconds", "blind", "note"}),
        token=event.event,
        film_id=member.film_id,
        dataset_id=_given_in(connection, dataset, event),
        user_id=user_id,
        revokes=revoked.id if revoked else None,
        created_at=event.when.astimezone(UTC).replace(tzinfo=None),
    )
    return int(member.film_id)
