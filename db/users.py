"""Accounts, their logins and their one-time links."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from db.labels import STANDS
from db.tables import Record, labels, now, tickets, users

_TICKET = (
    select(tickets.c.user_id, *users.c["name", "role"])
    .outerjoin(users)
    .where(tickets.c.token_hash == bindparam("hash"), tickets.c.kind == bindparam("kind"))
    .where(tickets.c.expires_at > bindparam("now"), users.c.disabled.is_not(True))
)


def every(connection: Connection) -> Sequence[Record]:
    """Each with the number of its labels that stand."""
    count = select(func.count()).where(labels.c.user_id == users.c.id, STANDS).scalar_subquery()
    return connection.execute(
        select(users, count.label("labels")).order_by(users.c.folded_name)
    ).all()


def named(connection: Connection, name: str) -> Record | None:
    return connection.execute(select(users).where(users.c.folded_name == name.casefold())).first()


def working_admins(connection: Connection) -> Sequence[int]:
    able = users.c.password_hash.is_not(None) & ~users.c.disabled
    return connection.scalars(select(users.c.id).where(users.c.role == "admin", able)).all()


def add(connection: Connection, name: str, role: str, **values: object) -> int:
    statement = insert(users).values(name=name, folded_name=name.casefold(), role=role, **values)
    return int(connection.execute(statement.returning(users.c.id)).scalar_one())


def change(connection: Connection, user_id: int, **values: object) -> None:
    connection.execute(update(users).where(users.c.id == user_id).values(**values))


def add_ticket(
    connection: Connection, token_hash: str, kind: str, user_id: int | None, expires_at: datetime
) -> None:
    connection.execute(delete(tickets).where(tickets.c.expires_at <= now()))
    values = {"token_hash": token_hash, "kind": kind, "user_id": user_id, "expires_at": expires_at}
    connection.execute(insert(tickets), values)


def ticket(connection: Connection, token_hash: str, kind: str) -> Record | None:
    """None if it has expired, or if its account is disabled."""
    return connection.execute(_TICKET, {"hash": token_hash, "kind": kind, "now": now()}).first()


def drop_ticket(connection: Connection, token_hash: str) -> None:
    connection.execute(delete(tickets).where(tickets.c.token_hash == token_hash))


def drop_tickets_of(connection: Connection, user_id: int | None) -> None:
    connection.execute(delete(tickets).where(tickets.c.user_id == user_id))
