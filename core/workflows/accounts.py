"""Adding, disabling and resetting accounts. No account has a default password."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection

from core.errors import LightboxError, NotFound
from core.workflows.actors import Actor, Role
from core.workflows.credentials import LINK, LOGIN, hash_password, issue, token_hash
from core.workflows.home import Home
from db import queues, users
from db.tables import Record


def list_users(home: Home, actor: Actor) -> Sequence[Record]:
    actor.require_admin()
    with home.db.read() as connection:
        return users.every(connection)


def add_user(
    home: Home, actor: Actor, name: str, role: Role, password: str | None = None
) -> str | None:
    """Without a password, returns the token of a one-time link that sets one."""
    actor.require_admin()
    hashed = None if password is None else hash_password(password)
    with home.db.write() as connection:
        user_id = _add(connection, name, role, hashed)
        return None if hashed else issue(connection, LINK, user_id)


def reset_password(home: Home, actor: Actor, name: str, password: str | None = None) -> str | None:
    """Ends the account's logins. Without a new password, returns a one-time link's token.

    Admins who reset their own account keep their way in until they use the link.
    """
    actor.require_admin()
    hashed = None if password is None else hash_password(password)
    with home.db.write() as connection:
        user = find_user(connection, name)
        if hashed or user.id != actor.id:
            users.change(connection, user.id, password_hash=hashed)
            users.drop_tickets_of(connection, user.id)
        return None if hashed else issue(connection, LINK, user.id)


def set_disabled(home: Home, actor: Actor, name: str, disabled: bool) -> None:
    actor.require_admin()
    with home.db.write() as connection:
        user = find_user(connection, name)
        if disabled and users.working_admins(connection) == [user.id]:
            raise LightboxError(f"{user.name} is the only admin. Add another first.")
        users.change(connection, user.id, disabled=disabled)
        if disabled:
            users.drop_tickets_of(connection, user.id)
            queues.release(connection, user.id)


def first_admin(home: Home, name: str, password: str | None) -> str | None:
    """While there is no admin: make one with this password or, with none, return a link's token."""
    with home.db.write() as connection:
        users.drop_tickets_of(connection, None)
        if users.working_admins(connection):
            return None
        if password is None:
            return issue(connection, LINK, None)
        _add(connection, name, "admin", hash_password(password))
        return None


def invited(home: Home, token: str) -> str | None:
    """Whose password the link sets; None for the link that makes the first admin."""
    with home.db.read() as connection:
        return _link(connection, token).name


def accept_link(home: Home, token: str, name: str, password: str) -> str:
    """Use the link up, and return a login's token."""
    invited(home, token)
    hashed = hash_password(password)
    with home.db.write() as connection:
        user_id = _link(connection, token).user_id
        users.drop_tickets_of(connection, user_id)
        if user_id is None:
            user_id = _add(connection, name, "admin", hashed)
        else:
            users.change(connection, user_id, password_hash=hashed)
        return issue(connection, LOGIN, user_id)


def find_user(connection: Connection, name: str) -> Record:
    if user := users.named(connection, name.strip()):
        return user
    raise NotFound(f"There is no account {name!r}.")


def _link(connection: Connection, token: str) -> Record:
    link = users.ticket(connection, token_hash(token), LINK)
    if link is None or (link.user_id is None and users.working_admins(connection)):
        raise NotFound("This link has been used, or has expired. Ask an admin for a new one.")
    return link


def _add(connection: Connection, name: str, role: Role, hashed: str | None) -> int:
    name = name.strip()
    if not re.fullmatch(r"\w[\w .@'+-]{0,63}", name):
        raise LightboxError("A name has up to 64 letters, digits, spaces and . @ ' + - _")
    user = users.named(connection, name)
    if user is None:
        return users.add(connection, name, role, password_hash=hashed)
    if user.password_hash or not user.disabled:
        raise LightboxError(f"There is an account {name!r} already. Choose another name.")
    # A name that came with an imported history, and that no one has ever logged in under.
    users.change(connection, user.id, role=role, password_hash=hashed, disabled=False)
    return user.id
