"""The lists of films that models were trained on."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, insert, select

from db.tables import Record, entries, films, snapshot_films, snapshots


def by_hash(connection: Connection, digest: str) -> Record | None:
    return connection.execute(select(snapshots).filter_by(hash=digest)).first()


def add(connection: Connection, digest: str, datasets: Sequence[str], count: int) -> int:
    statement = insert(snapshots).values(hash=digest, datasets=datasets, films=count)
    return int(connection.execute(statement.returning(snapshots.c.id)).scalar_one())


def add_films(
    connection: Connection, snapshot_id: int, rows: Sequence[Mapping[str, object]]
) -> None:
    """Those that it holds already are passed over."""
    if rows:
        statement = insert(snapshot_films).prefix_with("OR IGNORE")
        connection.execute(statement.values(snapshot_id=snapshot_id), rows)


def contents(connection: Connection, snapshot_id: int) -> Sequence[Record]:
    """Less any film that has been deleted."""
    path = select(entries.c.path).where(entries.c.film_id == films.c.id).order_by(entries.c.id)
    return connection.execute(
        select(snapshot_films, *films.c["digest", "fingerprint"])
        .add_columns(path.limit(1).scalar_subquery().label("path"))
        .join(films)
        .where(snapshot_films.c.snapshot_id == snapshot_id)
        .order_by(films.c.digest)
    ).all()
