"""Datasets and their films."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, insert, select, update

from db.tables import Record, datasets, entries, films, groups, members


def every(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(datasets).order_by(datasets.c.id)).all()


def named(connection: Connection, name: str) -> Record | None:
    """Letter case does not matter."""
    return next((row for row in every(connection) if row.name.casefold() == name.casefold()), None)


def add(connection: Connection, name: str, classes: Sequence[str]) -> int:
    statement = insert(datasets).values(name=name, classes=classes).returning(datasets.c.id)
    return int(connection.execute(statement).scalar_one())


def set_classes(connection: Connection, dataset_id: int, classes: Sequence[str]) -> None:
    connection.execute(update(datasets).where(datasets.c.id == dataset_id).values(classes=classes))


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
    """A dataset's films, or every dataset's, in order of import, each with its first entry."""
    statement = (
        select(
            *members.c["dataset_id", "film_id", "state", "label"],
            *films.c["digest", "fingerprint", "group_id", "copy_set"],
            *entries.c["path", "folder", "sha256", "source", "patient"],
            groups.c.split,
        )
        .join_from(members, films)
        .join(groups)
        .join(entries, entries.c.id == members.c.entry_id)
        .order_by(members.c.film_id, members.c.dataset_id)
    )
    if dataset_id is not None:
        statement = statement.where(members.c.dataset_id == dataset_id)
    return connection.execute(statement).all()
