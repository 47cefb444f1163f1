"""Putting one film in its place: among its copies, in its patient's group, on one side."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from core.datasets.splits import drawn_split, joined_split
from core.imaging.fingerprint import FingerprintIndex, fingerprint, stack
from core.imaging.radiograph import Radiograph
from db import films


@dataclass(frozen=True)
class Summary:
    """What the database keeps of a film."""

    digest: str
    width: int
    height: int
    tags: dict[str, str]
    fingerprint: bytes
    flag: str | None
    """What the gate holds against it."""

    @classmethod
    def of(cls, film: Radiograph, flag: str | None) -> "Summary":
        height, width = film.pixels.shape
        return cls(film.digest, width, height, film.tags, fingerprint(film), flag)


class Filed(NamedTuple):
    film_id: int
    near_copy: bool
    flag: str | None


class Filer:
    """Good until a transaction that it took part in is rolled back."""

    def __init__(self) -> None:
        self._index = FingerprintIndex()
        self._ids: list[int] = []

    def catch_up(self, connection: Connection) -> None:
        """Call at the start of each transaction: another import may have added films."""
        rows = films.fingerprints_after(connection, self._ids[-1] if self._ids else 0)
        self._ids += [row.id for row in rows]
        self._index.extend(stack([row.fingerprint for row in rows]))

    def file(
        self, connection: Connection, film: Summary | str, patients: set[str], split: str | None
    ) -> Filed:
        """File a film, or the digest of one that is stored. `split` is the side asked for."""
        digest = film if isinstance(film, str) else film.digest
        if stored := films.by_digest(connection, digest):
            _group(connection, {stored.group_id: stored.split}, patients, split, digest)
            return Filed(stored.id, False, stored.flag)
        assert isinstance(film, Summary)
        found = self._index.copies_of(film.fingerprint)
        copies = films.by_ids(connection, [self._ids[position] for position in found])
        sides = {copy.group_id: copy.split for copy in copies}
        group = _group(connection, sides, patients, split, digest)
        values = vars(film) | {"group_id": group}
        self._ids.append(films.add(connection, values, {copy.copy_set for copy in copies}))
        self._index.extend(stack([film.fingerprint]))
        return Filed(self._ids[-1], bool(copies), film.flag)


def _group(
    connection: Connection,
    sides: dict[int, str],
    patients: set[str],
    asked: str | None,
    digest: str,
) -> int:
    """Make one group of these groups and the patients' own; return its id."""
    for patient in patients:
        if known := films.patient_group(connection, patient):
            sides[known.id] = known.split
    if sides:
        split = joined_split([*sides.values(), asked or "train"])
        if list(sides.values()) != [split]:
            films.join_groups(connection, sides, split)
        group = min(sides)
    else:
        group = films.add_group(connection, asked or drawn_split(digest))
    if asked == "test":
        films.reserve(connection, group)
    for patient in patients:
        films.add_patient(connection, patient, group)
    return group
