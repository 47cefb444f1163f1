"""Handing out films to read. Only `review` tells the browser more of one than its hash."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from core.errors import Forbidden, NotFound
from core.workflows.actors import Actor
from core.workflows.datasets import dataset_by_id, find_member
from core.workflows.home import Home
from db import browsing, datasets, labels, queues
from db.tables import Record, now

LEASE = timedelta(minutes=10)
AHEAD = 4
_SPARE = 2  # No one loads the last films ahead, so that a colleague still gets one.


class Queue(NamedTuple):
    title: str
    about: str
    blind: bool = True
    admin: bool = False


QUEUES = {
    "unlabelled": Queue("Unlabelled", "Films with no label yet."),
    "second": Queue("Second read", "Films that one colleague has read."),
    "disagree": Queue("Models disagree", "Films to read, the most contested first."),
    "imported": Queue("Imported labels", "Films with a label that no one here has checked."),
    "offered": Queue("Offered by visitors", "Check that each shows no name, then label it."),
    "wrong": Queue("Label probably wrong", "Labelled films, the most doubtful first.", blind=False),
    "disputed": Queue(
        "Adjudication", "Disagreements, conflicts and disputes.", blind=False, admin=True
    ),
}


def find_queue(actor: Actor, name: str) -> Queue:
    if name not in QUEUES:
        raise NotFound(f"There is no queue {name!r}.")
    if QUEUES[name].admin:
        actor.require_admin()
    return QUEUES[name]


def overview(home: Home, actor: Actor) -> list[tuple[Record, dict[str, int]]]:
    """Each dataset, with the films that wait for this person in each queue."""
    names = [name for name, queue in QUEUES.items() if actor.is_admin or not queue.admin]
    with home.db.read() as connection:
        return [
            (
                dataset,
                {name: queues.size(connection, name, dataset.id, actor.id)[0] for name in names},
            )
            for dataset in datasets.every(connection)
        ]


def disputes(home: Home, actor: Actor) -> dict[int, int]:
    """By dataset, the films that wait for adjudication."""
    actor.require_admin()
    with home.db.read() as connection:
        ids = [dataset.id for dataset in datasets.every(connection)]
        return {each: queues.size(connection, "disputed", each, actor.id)[0] for each in ids}


def take(
    home: Home,
    actor: Actor,
    dataset_id: int,
    queue: str,
    tab: str,
    held: Sequence[str],
    done: Sequence[str],
) -> dict[str, Any]:
    """Renew the leases on `held`, and lease more, up to one on screen and `AHEAD` behind it.

    `done` names films whose labels are still on their way here.
    """
    find_queue(actor, queue)
    with home.db.write() as connection:
        dataset_by_id(connection, dataset_id)
        kept = queues.still_free(connection, queue, dataset_id, actor.id, held)
        wanted = max(0, 1 + AHEAD - len(kept))
        free = queues.next_free(
            connection, queue, dataset_id, actor.id, [*held, *done], wanted + _SPARE
        )
        new = free[: max(len(free) - _SPARE, 0 if kept else 1)]
        queues.lease(
            connection, [film.film_id for film in (*kept, *new)], actor.id, tab, now() + LEASE
        )
        return {
            "films": [_item(connection, actor, film) for film in new],
            "lost": sorted(set(held) - {film.digest for film in kept}),
        }


def progress(home: Home, actor: Actor, dataset_id: int, queue: str) -> dict[str, int]:
    find_queue(actor, queue)
    with home.db.read() as connection:
        waiting, skipped = queues.size(connection, queue, dataset_id, actor.id)
    return {"left": waiting - skipped, "skipped": skipped}


def open_film(home: Home, actor: Actor, dataset_id: int, digest: str) -> dict[str, Any]:
    """One film, to correct, with the caller's own label."""
    with home.db.read() as connection:
        member = find_member(connection, dataset_id, digest)
        own = [e for e in labels.standing(connection, [member.film_id]) if e.user_id == actor.id]
        latest = {"value": own[-1].value, "note": own[-1].note} if own else None
        return _item(connection, actor, member) | {"own": latest}


def release(home: Home, actor: Actor, tab: str) -> None:
    with home.db.write() as connection:
        queues.release(connection, actor.id, tab=tab)


def bring_back_skipped(home: Home, actor: Actor) -> None:
    with home.db.write() as connection:
        queues.unskip(connection, actor.id)


def review(home: Home, actor: Actor, dataset_id: int, digest: str) -> dict[str, Any]:
    """The current label; for an admin, also who said what, of the film and of its near copies.

    The caller can no longer read the film blind.
    """
    with home.db.write() as connection:
        member = find_member(connection, dataset_id, digest)
        if member.doubt is None and not actor.is_admin:
            raise Forbidden("This film is not open to review.")
        ids, events = [member.film_id], {}
        if actor.is_admin:
            ids = [film.id for film in browsing.with_copies(connection, ids)]
            for event in labels.standing(connection, ids):  # Each person's latest.
                events[event.film_id, event.kind, event.user_id or -event.id] = event
        queues.expose(connection, ids, actor.id)
    opinions = [
        {"who": event.who or ("Reference" if event.reference else "Imported")}
        | {"value": event.value, "note": event.note, "copy": event.film_id != member.film_id}
        for event in events.values()
    ]
    value = member.mark or member.label
    return {"state": member.state, "value": value, "basis": member.basis, "opinions": opinions}


def _item(connection: Connection, actor: Actor, member: Record) -> dict[str, Any]:
    return {"film": member.digest, "seen": queues.is_exposed(connection, member.film_id, actor.id)}
