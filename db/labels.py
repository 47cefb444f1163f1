"""Label events, and the current labels derived from them."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, exists, insert, select, update

from db.tables import Record, datasets, films, labels, members

IMPORTED, REVOKED = "imported", "revoked"

_later = labels.alias()
_STANDS = labels.c.revokes.is_(None) & ~exists().where(_later.c.revokes == labels.c.id)
_OF_ENTRY = select(labels).where(labels.c.entry_id == bindparam("entry"), _STANDS)
_NEW = insert(labels)
_SET_CURRENT = update(members).where(
    members.c.dataset_id == bindparam("dataset"), members.c.film_id == bindparam("film")
)


def add(connection: Connection, **values: object) -> None:
    connection.execute(_NEW, values)


def revoke(connection: Connection, event: Record, **values: object) -> None:
    same = {"film_id": event.film_id, "dataset_id": event.dataset_id, "entry_id": event.entry_id}
    add(connection, kind=REVOKED, revokes=event.id, **same, **values)


def standing_for_entry(connection: Connection, entry_id: int) -> Sequence[Record]:
    return connection.execute(_OF_ENTRY, {"entry": entry_id}).all()


def with_copies(connection: Connection, film_ids: Collection[int]) -> Sequence[Record]:
    """The films and their near copies, once for each dataset that holds them."""
    sets = select(films.c.copy_set).where(films.c.id.in_(film_ids))
    return connection.execute(
        select(members, films.c.copy_set, datasets.c.classes)
        .join_from(films, members)
        .join(datasets)
        .where(films.c.copy_set.in_(sets))
    ).all()


def standing(connection: Connection, film_ids: Collection[int]) -> Sequence[Record]:
    """The events that have not been revoked, oldest first."""
    return connection.execute(
        select(labels).where(labels.c.film_id.in_(film_ids), _STANDS).order_by(labels.c.id)
    ).all()


def set_current(connection: Connection, changes: Sequence[Mapping[str, object]]) -> None:
    """Each change has `dataset`, `film`, and the columns to set."""
    if changes:
        connection.execute(_SET_CURRENT, changes)
