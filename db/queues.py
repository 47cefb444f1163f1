"""The queues of films to read: what is in them, who holds what, and who has seen what."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, exists, func, select
from sqlalchemy.dialects.sqlite import insert

from db.tables import Record, exposures, films, leases, members, now, skips

_user = bindparam("user", type_=members.c.first_reader.type)
_not_mine = members.c.first_reader.is_distinct_from(_user)
_skipped = exists().where(skips.c.film_id == members.c.film_id, skips.c.user_id == _user)
_taken = exists().where(
    leases.c.film_id == members.c.film_id,
    leases.c.user_id != _user,
    leases.c.expires_at > bindparam("now"),
)
_held = films.c.digest.in_(bindparam("held", expanding=True))

# Each has an index that gives it in order, so that no queue is ever sorted or scanned whole.
_QUEUES: dict[str, tuple[ColumnElement[bool], ColumnElement[Any]]] = {
    "unlabelled": (members.c.needs == "label", members.c.position),
    "imported": (members.c.needs == "check", members.c.position),
    "second": ((members.c.needs == "second") & _not_mine, members.c.position),
    "offered": (members.c.needs == "clearing", members.c.position),
    "disagree": (
        members.c.disagreement.is_not(None) & members.c.needs.is_not(None) & _not_mine,
        members.c.disagreement.desc(),
    ),
    "wrong": (members.c.doubt.is_not(None), members.c.doubt.desc()),
    "disputed": (members.c.disputed, members.c.film_id),
}
_LEASE = insert(leases)
_LEASE = _LEASE.on_conflict_do_update(
    index_elements=["film_id"],
    set_={name: _LEASE.excluded[name] for name in ("user_id", "tab", "expires_at")},
)


def _waiting(queue: str) -> ColumnElement[bool]:
    return (members.c.dataset_id == bindparam("dataset")) & _QUEUES[queue][0]


def _free(queue: str) -> Select[*tuple[Any, ...]]:
    columns = select(members, films.c.digest).join(films)
    return columns.where(_waiting(queue), ~_skipped, ~_taken)


_NEXT = {
    name: _free(name).where(~_held).order_by(order).limit(bindparam("limit"))
    for name, (_, order) in _QUEUES.items()
}
_ONE = {name: _free(name).where(members.c.film_id == bindparam("film")) for name in _QUEUES}
_HELD = select(films.c.id).where(_held)


def next_free(
    connection: Connection,
    queue: str,
    dataset_id: int,
    user_id: int,
    held: Collection[str],
    limit: int,
) -> Sequence[Record]:
    """The first films that no one else holds, apart from those with these digests."""
    values = {"dataset": dataset_id, "user": user_id, "now": now(), "held": list(held)}
    return connection.execute(_NEXT[queue], values | {"limit": limit}).all()


def still_free(
    connection: Connection, queue: str, dataset_id: int, user_id: int, held: Collection[str]
) -> list[Record]:
    """Those of these digests that are still in the queue, and no one else's."""
    values = {"dataset": dataset_id, "user": user_id, "now": now()}
    ids = connection.scalars(_HELD, {"held": list(held)}).all()
    return [row for film in ids for row in connection.execute(_ONE[queue], values | {"film": film})]


def size(connection: Connection, queue: str, dataset_id: int, user_id: int) -> tuple[int, int]:
    """The films that wait for this person, and how many of them the person skipped."""
    values = {"dataset": dataset_id, "user": user_id}
    count = select(func.count()).select_from(members).where(_waiting(queue))
    skipped = connection.scalars(
        select(skips.c.film_id).where(skips.c.user_id == user_id).limit(1)
    ).all()
    return (
        connection.execute(count, values).scalar_one(),
        connection.execute(count.where(_skipped), values).scalar_one() if skipped else 0,
    )


def lease(
    connection: Connection, film_ids: Collection[int], user_id: int, tab: str, until: datetime
) -> None:
    if film_ids:
        values = {"user_id": user_id, "tab": tab, "expires_at": until}
        connection.execute(_LEASE, [values | {"film_id": film} for film in film_ids])


def release(connection: Connection, user_id: int, **matching: object) -> None:
    """End the person's leases, or those with this `tab` or `film_id`."""
    connection.execute(delete(leases).filter_by(user_id=user_id, **matching))


def skip(connection: Connection, film_id: int, user_id: int) -> None:
    connection.execute(
        insert(skips).on_conflict_do_nothing(), {"film_id": film_id, "user_id": user_id}
    )


def unskip(connection: Connection, user_id: int, **matching: object) -> None:
    connection.execute(delete(skips).filter_by(user_id=user_id, **matching))


def expose(connection: Connection, film_ids: Collection[int], user_id: int) -> None:
    if film_ids:
        rows = [{"film_id": film, "user_id": user_id} for film in film_ids]
        connection.execute(insert(exposures).on_conflict_do_nothing(), rows)


def is_exposed(connection: Connection, film_id: int, user_id: int) -> bool:
    found = connection.execute(select(exposures).filter_by(film_id=film_id, user_id=user_id))
    return found.first() is not None
