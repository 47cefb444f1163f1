"""Writing an import's rows: where each film was found, and the labels that came with it."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from core.annotation.consensus import Kind, State
from core.datasets.listing import FLAGGED, Remark, Row
from core.datasets.patients import patient_key
from core.datasets.report import ImportReport
from core.workflows.current_labels import refresh
from core.workflows.datasets import find_dataset, tally
from core.workflows.filing import Filer, Summary
from db import datasets, films, labels


class Opened(NamedTuple):
    """A file that gave a film, and the rows that name it."""

    rows: list[Row]
    sha256: str
    film: Summary | str
    patient: str | None


class Recorder:
    def __init__(
        self, secret: bytes, origin: str, paths: Collection[str], report: ImportReport
    ) -> None:
        """`origin` is the name of the folder, zip or table, and `paths` are all that it lists."""
        self._secret, self._origin, self._paths, self._report = secret, origin, paths, report
        self._filer = Filer()
        self._given: dict[int, set[str]] = defaultdict(set)
        self.rows: dict[int, list[Row]] = defaultdict(list)

    def record(self, connection: Connection, dataset_id: int, batch: list[Opened]) -> None:
        self._filer.catch_up(connection)
        refresh(connection, [self._record(connection, dataset_id, item) for item in batch])

    def _record(self, connection: Connection, dataset_id: int, item: Opened) -> int:
        counts = self._report.counts
        named = (patient_key(self._secret, r.source, r.patient, zero_is_id=True) for r in item.rows)
        patients = [patient for patient in (*named, item.patient) if patient]
        for split in {row.split for row in item.rows} - {None} or {None}:
            filed = self._filer.file(connection, item.film, set(patients), split)
            counts["near copies"] += filed.near_copy
        if item.rows[0].name:
            films.add_file(connection, item.sha256, filed.film_id, item.patient)
        film = {"film_id": filed.film_id, "dataset_id": dataset_id}
        for row in item.rows:
            self._follow_move(connection, film, row)
            entry = {"origin": self._origin, "path": row.path, "folder": row.folder}
            entry["source"] = row.source or self._report.dataset
            entry["sha256"] = row.sha256 if row.repacked else item.sha256
            patient = {"patient": next(iter(patients), None)}
            entry_id = films.put_entry(connection, {**film, **entry, **patient})
            new = films.add_member(connection, dataset_id, filed.film_id, entry_id)
            counts["new" if new else "merged"] += 1
            self._given[entry_id] |= {
                key for other in item.rows if other.path == row.path for key in other.labels
            }
            if self._given[entry_id] or row.corrects:
                self._label(connection, film, entry_id, exported=bool(row.sha256))
        if filed.flag:
            self._flag(item.rows[0], f"Taken all the same. {filed.flag}")
        self.rows[filed.film_id] += item.rows
        return filed.film_id

    def _follow_move(self, connection: Connection, film: dict[str, int], row: Row) -> None:
        """A film that was moved to another class folder has been corrected, not labelled twice."""
        earlier = films.entries_from(connection, **film, origin=self._origin)
        gone = [e for e in earlier if e.folder == row.folder and e.path not in self._paths]
        if gone and row.path not in (entry.path for entry in earlier):
            films.move_entry(connection, gone[0].id, row.path)

    def _label(
        self, connection: Connection, film: dict[str, int], entry_id: int, exported: bool
    ) -> None:
        given, standing = self._given[entry_id], labels.standing_for_entry(connection, entry_id)
        for event in standing:
            if event.value not in given:
                labels.revoke(connection, event)
                self._report.counts["labels corrected"] += 1
        if exported:  # What it only repeats must not outlive the read that it came from.
            standing = labels.standing(connection, [film["film_id"]])
        for key in sorted(given - {event.value for event in standing}):
            labels.add(connection, **film, kind=Kind.IMPORTED, value=key, entry_id=entry_id)

    def finish(self, connection: Connection) -> None:
        """Report what only the whole import shows."""
        dataset = find_dataset(connection, self._report.dataset)
        self._report.dataset, self._report.tally = dataset.name, tally(connection, dataset.id)
        for film in datasets.contents(connection, dataset.id):
            for row in self.rows.get(film.film_id, ()):
                if film.state == State.CONFLICT:
                    self._flag(row, "It, or a copy, has another label too: it needs adjudication.")
                if row.split not in (None, film.split):
                    self._flag(row, f"Put in {film.split}, with a copy or its patient.")

    def _flag(self, row: Row, reason: str) -> None:
        self._report.remarks.append(Remark(FLAGGED, row.place, row.path, reason))
