"""Label events, and the current labels derived from them."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, exists, func, insert, select, update

from db.tables import Record, datasets, films, labels, members, users

_later = labels.alias()
STANDS = labels.c.revokes.is_(None) & ~exists().where(_later.c.revokes == labels.c.id)

_OF_ENTRY = select(labels).where(labels.c.entry_id == bindparam("entry"), STANDS)
_BY_TOKEN = select(labels, STANDS.label("stands")).where(labels.c.token == bindparam("token"))
_NEW = insert(labels)
_SET_CURRENT = update(members).where(
    members.c.dataset_id == bindparam("dataset"), members.c.film_id == bindparam("film")
)
_ids = bindparam("ids", type_=films.c.id.type, expanding=True)
_copy = films.alias()
_WITH_COPIES = (
    select(members, films.c.copy_set, *datasets.c["classes", "reads", "offers"])
    .join_from(films, members)
    .join(datasets)
    .where(films.c.copy_set.in_(select(_copy.c.copy_set).where(_copy.c.id.in_(_ids))))
)
_STANDING = (
    select(labels, datasets.c.reference, users.c.name.label("who"))
    .join_from(labels, datasets)
    .outerjoin(users)
    .where(labels.c.film_id.in_(_ids), STANDS)
    .order_by(labels.c.id)
)
_revoked = labels.alias()
_HISTORY = (
    select(labels, films.c.digest, users.c.name.label("who"), datasets.c.name.label("dataset"))
    .add_columns(
        _revoked.c.token.label("revoked_token"), STANDS.label("stands"), datasets.c.reference
    )
    .join_from(labels, films)
    .join(datasets, datasets.c.id == labels.c.dataset_id)
    .outerjoin(users, users.c.id == labels.c.user_id)
    .outerjoin(_revoked, _revoked.c.id == labels.c.revokes)
)


def add(connection: Connection, **values: object) -> None:
    connection.execute(_NEW, values)


def revoke(connection: Connection, event: Record, **values: object) -> None:
    same = {"film_id": event.film_id, "dataset_id": event.dataset_id, "entry_id": event.entry_id}
    add(connection, kind="revoked", revokes=event.id, **same, **values)


def by_token(connection: Connection, token: str) -> Record | None:
    return connection.execute(_BY_TOKEN, {"token": token}).first()


def standing_for_entry(connection: Connection, entry_id: int) -> Sequence[Record]:
    return connection.execute(_OF_ENTRY, {"entry": entry_id}).all()


def standing_by(connection: Connection, user_id: int) -> Sequence[Record]:
    return connection.execute(select(labels).where(labels.c.user_id == user_id, STANDS)).all()


def values_given_in(connection: Connection, dataset_id: int) -> Sequence[str]:
    statement = select(labels.c.value).where(labels.c.dataset_id == dataset_id, STANDS)
    return connection.scalars(statement.distinct()).all()


def with_copies(connection: Connection, film_ids: Collection[int]) -> Sequence[Record]:
    """The films and their near copies, once for each dataset that holds them."""
    return connection.execute(_WITH_COPIES, {"ids": list(film_ids)}).all()


def standing(connection: Connection, film_ids: Collection[int]) -> Sequence[Record]:
    """The events that have not been revoked, oldest first."""
    return connection.execute(_STANDING, {"ids": list(film_ids)}).all()


def set_current(connection: Connection, changes: Sequence[Mapping[str, object]]) -> None:
    """Each change has `dataset`, `film`, and the columns to set."""
    if changes:
        connection.execute(_SET_CURRENT, changes)


def history(connection: Connection, film_id: int | None = None) -> Sequence[Record]:
    """Every event, or a film's, oldest first."""
    statement = _HISTORY if film_id is None else _HISTORY.where(labels.c.film_id == film_id)
    return connection.execute(statement.order_by(labels.c.id)).all()


def latest_by(connection: Connection, user_id: int, offset: int, limit: int) -> Sequence[Record]:
    """A person's label that counts for each film, newest first."""
    mine = (labels.c.user_id == user_id) & STANDS
    latest = select(func.max(labels.c.id)).where(mine).group_by(labels.c.film_id)
    page = latest.order_by(func.max(labels.c.id).desc()).offset(offset).limit(limit)
    return connection.execute(
        _HISTORY.where(labels.c.id.in_(page)).order_by(labels.c.id.desc())
    ).all()


def reads_in(connection: Connection, dataset_id: int) -> Sequence[Record]:
    """The standing reads of a dataset's films, oldest first."""
    return connection.execute(
        select(*labels.c["film_id", "value", "blind", "seconds"], users.c.name.label("who"))
        .join_from(labels, users)
        .join(members, members.c.film_id == labels.c.film_id)
        .where(members.c.dataset_id == dataset_id, labels.c.kind == "read", STANDS)
        .order_by(labels.c.id)
    ).all()
