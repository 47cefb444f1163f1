"""Films, the files that they came from, and their groups."""

from collections.abc import Collection, Mapping, Sequence
from secrets import randbits

from sqlalchemy import Connection, bindparam, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from db.tables import Record, entries, files, films, groups, members, patients

# An import runs these for every file, so they are built once.
_FILM = select(*films.c["id", "group_id", "copy_set", "flag"], groups.c.split).join(groups)
_BY_DIGEST = _FILM.where(films.c.digest == bindparam("digest"))
_BY_FILE = (
    select(films.c.digest, files.c.patient).join(films).where(files.c.sha256 == bindparam("sha256"))
)
_PATIENT = select(groups).join(patients).where(patients.c.key == bindparam("key"))
_NEW_GROUP = insert(groups).returning(groups.c.id)
_NEW_FILM = insert(films).returning(films.c.id)
_OWN_SET = update(films).where(films.c.id == bindparam("film")).values(copy_set=films.c.id)
_NEW_FILE = insert(files).on_conflict_do_nothing()
_NEW_PATIENT = insert(patients).on_conflict_do_nothing()
_ENTRY = insert(entries)
_ENTRY = _ENTRY.on_conflict_do_update(
    index_elements=["film_id", "dataset_id", "origin", "path"],
    set_={name: _ENTRY.excluded[name] for name in ("folder", "sha256", "source", "patient")},
)
_PUT_ENTRY = _ENTRY.returning(entries.c.id)
_ENTRIES_FROM = select(entries).filter_by(
    film_id=bindparam("film"), dataset_id=bindparam("dataset"), origin=bindparam("origin")
)
_NEW_MEMBER = insert(members).on_conflict_do_nothing()


def by_digest(connection: Connection, digest: str) -> Record | None:
    return connection.execute(_BY_DIGEST, {"digest": digest}).first()


def by_ids(connection: Connection, ids: Collection[int]) -> Sequence[Record]:
    return connection.execute(_FILM.where(films.c.id.in_(ids))).all() if ids else []


def by_file(connection: Connection, sha256: str) -> Record | None:
    """The film's digest, and the patient that the file named."""
    return connection.execute(_BY_FILE, {"sha256": sha256}).first()


def by_original(connection: Connection, sha256: str) -> str | None:
    """The digest of the film that an export knows by this hash."""
    return connection.scalar(select(films.c.digest).join(entries).where(entries.c.sha256 == sha256))


def all_grouped(connection: Connection) -> Sequence[Record]:
    """Every dataset's films, with what tells their relatives."""
    return connection.execute(select(*films.c["id", "digest", "group_id", "fingerprint"])).all()


def first_paths(connection: Connection) -> dict[str, str]:
    """By digest."""
    statement = select(films.c.digest, entries.c.path).join(entries).order_by(entries.c.id.desc())
    return {row.digest: row.path for row in connection.execute(statement)}


def entries_from(
    connection: Connection, film_id: int, dataset_id: int, origin: str
) -> Sequence[Record]:
    values = {"film": film_id, "dataset": dataset_id, "origin": origin}
    return connection.execute(_ENTRIES_FROM, values).all()


def move_entry(connection: Connection, entry_id: int, path: str) -> None:
    connection.execute(update(entries).where(entries.c.id == entry_id).values(path=path))


def fingerprints_after(connection: Connection, film_id: int) -> Sequence[Record]:
    return connection.execute(
        select(*films.c["id", "fingerprint"]).where(films.c.id > film_id).order_by(films.c.id)
    ).all()


def add(connection: Connection, values: Mapping[str, object], copy_sets: Collection[int]) -> int:
    """Add a film, joining the sets of its near copies into one."""
    first = min(copy_sets, default=0)
    film_id = int(connection.execute(_NEW_FILM, {**values, "copy_set": first}).scalar_one())
    if not copy_sets:
        connection.execute(_OWN_SET, {"film": film_id})
    elif len(copy_sets) > 1:
        connection.execute(
            update(films).where(films.c.copy_set.in_(copy_sets)).values(copy_set=first)
        )
    return film_id


def add_file(connection: Connection, sha256: str, film_id: int, patient: str | None) -> None:
    connection.execute(_NEW_FILE, {"sha256": sha256, "film_id": film_id, "patient": patient})


def put_entry(connection: Connection, values: Mapping[str, object]) -> int:
    return int(connection.execute(_PUT_ENTRY, values).scalar_one())


def add_member(connection: Connection, dataset_id: int, film_id: int, entry_id: int) -> bool:
    """Whether the film is new to the dataset. Its state must be set before the commit."""
    values = {"dataset_id": dataset_id, "film_id": film_id, "entry_id": entry_id, "state": ""}
    return bool(connection.execute(_NEW_MEMBER, values | {"position": randbits(48)}).rowcount)


def all_entries(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(entries).order_by(entries.c.id)).all()


def patient_group(connection: Connection, key: str) -> Record | None:
    return connection.execute(_PATIENT, {"key": key}).first()


def add_patient(connection: Connection, key: str, group_id: int) -> None:
    connection.execute(_NEW_PATIENT, {"key": key, "group_id": group_id})


def add_group(connection: Connection, split: str) -> int:
    return int(connection.execute(_NEW_GROUP, {"split": split}).scalar_one())


def join_groups(connection: Connection, ids: Collection[int], split: str) -> None:
    """Leave one group, with the lowest id."""
    kept, *others = sorted(ids)
    for table in (films, patients):
        connection.execute(update(table).where(table.c.group_id.in_(others)).values(group_id=kept))
    gone = delete(groups).where(groups.c.id.in_(others)).returning(groups.c.reserved)
    if any(connection.scalars(gone).all()):
        reserve(connection, kept)
    connection.execute(update(groups).where(groups.c.id == kept).values(split=split))


def reserve(connection: Connection, group_id: int) -> None:
    connection.execute(update(groups).where(groups.c.id == group_id).values(reserved=True))
