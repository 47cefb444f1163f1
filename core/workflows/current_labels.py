"""Keeping each film's stored current label true to its events."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from core.annotation.consensus import current_label
from db import labels

_AT_ONCE = 500


def refresh(connection: Connection, film_ids: Sequence[int]) -> None:
    """Call in the transaction that changes the films' labels, copies or datasets."""
    for start in range(0, len(film_ids), _AT_ONCE):
        members = labels.with_copies(connection, film_ids[start : start + _AT_ONCE])
        copy_set = {member.film_id: member.copy_set for member in members}
        own, copies = defaultdict(set), defaultdict(set)
        for event in labels.standing(connection, list(copy_set)):
            own[event.film_id].add(event.value)
            copies[copy_set[event.film_id]].add(event.value)
        changes = []
        for member in members:
            current = current_label(member.classes, own[member.film_id], copies[member.copy_set])
            if current != (member.state, member.label):
                changes.append(
                    {"dataset": member.dataset_id, "film": member.film_id} | current._asdict()
                )
        labels.set_current(connection, changes)
