"""Passwords, tokens and rate limits."""

import hashlib
import hmac
import secrets
import threading
from collections.abc import Mapping
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from core.errors import LightboxError
from db import users
from db.secrets import secret
from db.tables import now

LOGIN, LINK = "login", "link"
LIFETIME = timedelta(days=7)
MIN_PASSWORD = 8

_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # Each hash takes 64 MB.


def hash_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= 1000:
        raise LightboxError(f"A password has {MIN_PASSWORD} to 1,000 characters.")
    with _hashing:
        return _hasher.hash(password)


def password_matches(password: str, stored: str | None) -> bool:
    """Takes as long when there is no such account."""
    try:
        with _hashing:
            return _hasher.verify(stored or _nobodys(), password)
    except VerificationError:
        return False


@cache
def _nobodys() -> str:
    return _hasher.hash(secrets.token_hex())


def token_hash(token: str) -> str:
    """Only this is stored, so that a copy of the database opens no login."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(connection: Connection, kind: str, user_id: int | None) -> str:
    token = secrets.token_urlsafe(32)
    users.add_ticket(connection, token_hash(token), kind, user_id, now() + LIFETIME)
    return token


def hidden_keys(connection: Connection, limits: Mapping[str, int]) -> dict[str, int]:
    """Rate limits under keyed hashes, so that no address or mistyped password is stored."""
    key = secret(connection, "attempts")
    return {
        hmac.new(key, name.encode(errors="replace"), "sha256").hexdigest(): n
        for name, n in limits.items()
    }
