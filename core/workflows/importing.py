"""Importing a folder, a zip or a table. Safe to repeat, and to interrupt."""

import hashlib
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from core.annotation.consensus import State
from core.classes import class_keys
from core.datasets.listing import FLAGGED, LEFT_OUT, SKIPPED, Remark, Row
from core.datasets.patients import patient_key
from core.datasets.reader import read_listing
from core.datasets.trees import Tree, opened
from core.files import printable
from core.imaging.decoder import decode, read_stream
from core.imaging.limits import NotAPicture, UnreadableFilm
from core.imaging.view import refusal
from core.parallel import map_ahead
from core.progress import Progress, silent
from core.workflows.current_labels import refresh
from core.workflows.datasets import check_dataset, open_dataset, tally
from core.workflows.filing import Filer, Summary
from core.workflows.home import Home
from db import datasets, films, labels
from db.secrets import secret

_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".gif", ".avif")
_BATCH_FILES, _BATCH_SECONDS = 50, 0.5


@dataclass
class ImportReport:
    dataset: str
    notes: list[str]
    remarks: list[Remark]
    counts: Counter[str] = field(default_factory=Counter)
    """`new`, `merged` (in the dataset already), `near copies` and `labels corrected`."""
    tally: dict[str, int] = field(default_factory=dict)


class _Opened(NamedTuple):
    rows: list[Row]
    sha256: str
    film: Summary | str
    patient: str | None


def import_films(
    home: Home,
    path: Path,
    name: str | None = None,
    *,
    source: str = "",
    label: str = "",
    folders_are_classes: bool = False,
    progress: Progress = silent,
) -> ImportReport:
    """`source` and `label` go to the films that have none of their own."""
    path = Path(os.path.abspath(path))
    name = printable(
        name if name is not None else path.name if path.is_dir() else path.stem
    ).strip()
    tree, listing = read_listing(path, folders_are_classes)
    by_file = defaultdict(list)
    for row in listing.rows:
        by_file[row.name].append(row if row.labels else replace(row, labels=class_keys(label)))
    classes = {key for rows in by_file.values() for row in rows for key in row.labels}
    check_dataset(name, classes)
    report = ImportReport(name, listing.notes, listing.remarks)
    run = _Import(home, tree, printable(path.name), source or name, report)
    done = 0
    for batch in _batches(map_ahead(run.open, by_file.values())):
        report.remarks += [remark for item in batch if isinstance(item, list) for remark in item]
        if taken := [item for item in batch if isinstance(item, _Opened)]:
            with home.db.write() as connection:
                run.record(connection, open_dataset(connection, name, classes), taken)
        done += len(batch)
        progress("Importing", done, len(by_file))
    run.finish()
    return report


class _Import:
    def __init__(
        self, home: Home, tree: Tree, origin: str, source: str, report: ImportReport
    ) -> None:
        self._home, self._tree, self._origin, self._source = home, tree, origin, source
        self._report = report
        self._filer = Filer()
        self._rows: dict[int, list[Row]] = defaultdict(list)
        self._given: dict[int, set[str]] = defaultdict(set)
        with home.db.write() as connection:
            self._secret = secret(connection, "patient")

    def open(self, rows: list[Row]) -> _Opened | list[Remark]:
        """Decode and store one file. Runs on several threads, and writes no rows."""
        try:
            with opened(self._tree, rows[0].name) as (stream, length):
                data = read_stream(stream, length)
            sha256 = hashlib.sha256(data).hexdigest()
            with self._home.db.read() as connection:
                known = films.by_file(connection, sha256)
            if known and self._home.films.path(known.digest).exists():
                return _Opened(rows, sha256, known.digest, known.patient)
            film = decode(data)
            if reason := refusal(film):
                raise UnreadableFilm(reason)
        except UnreadableFilm as error:
            meant = rows[0].listed or rows[0].name.lower().endswith(_PICTURES)
            kind = SKIPPED if isinstance(error, NotAPicture) and not meant else LEFT_OUT
            return [Remark(kind, row.place, row.path, str(error)) for row in rows]
        self._home.films.save(film)
        patient = film.patient and patient_key(self._secret, *film.patient, zero_is_id=False)
        return _Opened(rows, sha256, Summary.of(film), patient)

    def record(self, connection: Connection, dataset_id: int, batch: list[_Opened]) -> None:
        self._filer.catch_up(connection)
        refresh(connection, [self._record(connection, dataset_id, item) for item in batch])

    def _record(self, connection: Connection, dataset_id: int, item: _Opened) -> int:
        counts, first = self._report.counts, item.rows[0]
        named = (patient_key(self._secret, r.source, r.patient, zero_is_id=True) for r in item.rows)
        patients = [patient for patient in (*named, item.patient) if patient]
        for split in {row.split for row in item.rows} - {None} or {None}:
            filed = self._filer.file(connection, item.film, set(patients), split)
            counts["near copies"] += filed.near_copy
        film = {"film_id": filed.film_id, "dataset_id": dataset_id}
        entry_id = films.put_entry(
            connection,
            film
            | {
                "origin": self._origin,
                "path": printable(first.path),
                "folder": printable(first.folder),
            }
            | {"sha256": item.sha256, "source": first.source or self._source}
            | {"patient": next(iter(patients), None)},
        )
        films.add_file(connection, item.sha256, filed.film_id, item.patient)
        new = films.add_member(connection, dataset_id, filed.film_id, entry_id)
        counts.update({"new": int(new), "merged": len(item.rows) - new})
        self._rows[filed.film_id] += item.rows
        if given := self._given[entry_id] | {key for row in item.rows for key in row.labels}:
            self._given[entry_id] = given
            standing = [] if new else labels.standing_for_entry(connection, entry_id)
            for event in standing:
                if event.value not in given:
                    labels.revoke(connection, event)
                    counts["labels corrected"] += 1
            for key in sorted(given - {event.value for event in standing}):
                labels.add(connection, **film, kind=labels.IMPORTED, value=key, entry_id=entry_id)
        if filed.looks_lateral:
            self._flag(first, "Taken, but it looks like a lateral view.")
        return filed.film_id

    def finish(self) -> None:
        """Report what only the whole import shows."""
        if not self._rows:
            return
        with self._home.db.read() as connection:
            dataset = datasets.named(connection, self._report.dataset)
            assert dataset is not None
            self._report.tally = tally(connection, dataset.id)
            contents = datasets.contents(connection, dataset.id)
        for film in contents:
            for row in self._rows.get(film.film_id, ()):
                if film.state == State.CONFLICT:
                    self._flag(
                        row, "It, or a copy, has another label too, so it is not trained on."
                    )
                if row.split not in (None, film.split):
                    self._flag(
                        row, f"Put in {film.split}, where it, a copy or its patient is already."
                    )

    def _flag(self, row: Row, reason: str) -> None:
        self._report.remarks.append(Remark(FLAGGED, row.place, row.path, reason))


def _batches(items: Iterable[_Opened | list[Remark]]) -> Iterator[list[_Opened | list[Remark]]]:
    """Small enough that no other writer waits long, and that films show up as they arrive."""
    batch, started = [], time.monotonic()
    for item in items:
        batch.append(item)
        if len(batch) == _BATCH_FILES or time.monotonic() - started > _BATCH_SECONDS:
            yield batch
            batch, started = [], time.monotonic()
    yield batch
