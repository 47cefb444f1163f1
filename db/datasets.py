"""Datasets and their films."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, insert, select, update

from db.tables import Record, datasets, entries, films, groups, members

OFFERED = "offered"

_MEMBER = (
    select(members, films.c.digest)
    .join(films)
    .where(members.c.dataset_id == bindparam("dataset"), films.c.digest == bindparam("digest"))
)


def every(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(datasets).order_by(datasets.c.id)).all()


def named(connection: Connection, name: str) -> Record | None:
    """Letter case does not matter."""
    return next((row for row in every(connection) if row.name.casefold() == name.casefold()), None)


def by_id(connection: Connection, dataset_id: int) -> Record | None:
    return connection.execute(select(datasets).where(datasets.c.id == dataset_id)).first()


def add(connection: Connection, name: str, classes: Sequence[str], **values: object) -> int:
    statement = insert(datasets).values(name=name, classes=classes, **values)
    return int(connection.execute(statement.returning(datasets.c.id)).scalar_one())


def change(connection: Connection, dataset_id: int, **values: object) -> None:
    connection.execute(update(datasets).where(datasets.c.id == dataset_id).values(**values))


def member(connection: Connection, dataset_id: int, digest: str) -> Record | None:
    return connection.execute(_MEMBER, {"dataset": dataset_id, "digest": digest}).first()


def film_ids(connection: Connection, dataset_id: int) -> Sequence[int]:
    return connection.scalars(
        select(members.c.film_id).where(members.c.dataset_id == dataset_id)
    ).all()


def counts(connection: Connection, dataset_id: int) -> Sequence[Record]:
    """Rows of state, label and films."""
    return connection.execute(
        select(members.c.state, members.c.label, func.count().label("films"))
        .where(members.c.dataset_id == dataset_id)
        .group_by(members.c.state, members.c.label)
    ).all()


def contents(connection: Connection, dataset_id: int | None) -> Sequence[Record]:
    """A dataset's films, or every dataset's, in order of import, each with its first entry.

    Training, evaluation and export all start here, so offers that are not cleared reach none.
    """
    statement = (
        select(
            *members.c["dataset_id", "film_id", "state", "label", "mark", "basis", "needs"],
            *films.c["digest", "fingerprint", "group_id", "copy_set"],
            *entries.c["path", "folder", "sha256", "source", "patient"],
            *groups.c["split", "reserved"],
        )
        .join_from(members, films)
        .join(groups)
        .join(entries, entries.c.id == members.c.entry_id)
        .where(members.c.state != OFFERED)
        .order_by(members.c.film_id, members.c.dataset_id)
    )
    if dataset_id is not None:
        statement = statement.where(members.c.dataset_id == dataset_id)
    return connection.execute(statement).all()
