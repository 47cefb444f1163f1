"""Logging in and out."""

from datetime import timedelta

from core.errors import Forbidden, TooOften
from core.workflows.actors import Actor
from core.workflows.credentials import LOGIN, hidden_keys, issue, password_matches, token_hash
from core.workflows.home import Home
from db import attempts, queues, users

_WINDOW = timedelta(minutes=15)
_WRONG = "The name or the password is wrong."


def log_in(home: Home, name: str, password: str, client: str) -> str:
    """Returns the login's token. `client` is the caller's address."""
    name = name.strip().casefold()
    with home.db.write() as connection:
        # The limit on a name alone is the loosest, or anyone could lock its owner out.
        limits = hidden_keys(
            connection, {f"both {client} {name}": 5, f"client {client}": 30, f"name {name}": 100}
        )
        # Counted before the password is checked, so that guessing in parallel gains nothing.
        admitted = attempts.admit(connection, limits, _WINDOW)
        user = users.named(connection, name)
    if not admitted:
        raise TooOften("Too many failed logins. Try again in 15 minutes.")
    if not password_matches(password, user.password_hash if user else None):
        raise Forbidden(_WRONG)
    with home.db.write() as connection:
        if user is None or user.disabled or users.named(connection, name) != user:
            raise Forbidden(_WRONG)
        attempts.forgive(connection, limits)
        return issue(connection, LOGIN, user.id)


def identify(home: Home, token: str) -> Actor | None:
    with home.db.read() as connection:
        found = users.ticket(connection, token_hash(token), LOGIN)
    return Actor(found.user_id, found.name, found.role) if found else None


def log_out(home: Home, token: str) -> None:
    with home.db.write() as connection:
        if found := users.ticket(connection, token_hash(token), LOGIN):
            queues.release(connection, found.user_id)
        users.drop_ticket(connection, token_hash(token))
