"""Films that visitors have offered."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from db.datasets import OFFERED
from db.tables import Record, entries, films, members, now, offers, options

_UNCLEARED = exists().where(members.c.film_id == offers.c.film_id, members.c.state == OFFERED)
_WITH_FILM = select(offers, films.c.digest).join(films)


def are_open(connection: Connection) -> bool:
    return bool(connection.scalar(select(options.c.value).where(options.c.name == "offers")))


def set_open(connection: Connection, wanted: bool) -> None:
    connection.execute(
        insert(options).prefix_with("OR REPLACE").values(name="offers", value=wanted)
    )


def add(connection: Connection, **values: object) -> None:
    connection.execute(insert(offers), values)


def uncleared_bytes(connection: Connection) -> int:
    return connection.scalar(select(func.sum(offers.c.size)).where(_UNCLEARED)) or 0


def by_code(connection: Connection, code_hash: str) -> Record | None:
    return connection.execute(_WITH_FILM.where(offers.c.code_hash == code_hash)).first()


def of_film(connection: Connection, film_id: int) -> Sequence[Record]:
    return connection.execute(select(offers).where(offers.c.film_id == film_id)).all()


def expired(connection: Connection) -> Sequence[Record]:
    return connection.execute(_WITH_FILM.where(offers.c.expires_at <= now(), _UNCLEARED)).all()


def set_expiry(connection: Connection, film_id: int, expires_at: datetime) -> None:
    connection.execute(
        update(offers).where(offers.c.film_id == film_id).values(expires_at=expires_at)
    )


def remove(connection: Connection, film_id: int, dataset_id: int) -> None:
    """Take a film out of the visitors' dataset, where another dataset holds it too."""
    connection.execute(delete(offers).where(offers.c.film_id == film_id))
    connection.execute(delete(entries).filter_by(film_id=film_id, dataset_id=dataset_id))
