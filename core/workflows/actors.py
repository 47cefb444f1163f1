"""Who is asking."""

from dataclasses import dataclass
from typing import Literal

from core.errors import Forbidden

Role = Literal["annotator", "admin"]


@dataclass(frozen=True)
class Actor:
    id: int
    name: str
    role: Role

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("Only an admin may do this.")


OPERATOR = Actor(0, "the command line", "admin")
"""Whoever can open the home folder. It has no account, and gives no labels."""
