"""Giving, undoing and voiding labels. Each returns only once its events are committed."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import Connection

from core.annotation.consensus import Kind, State
from core.annotation.marks import MARKS
from core.errors import Forbidden, LightboxError, NotFound
from core.workflows.accounts import find_user
from core.workflows.actors import Actor
from core.workflows.current_labels import refresh
from core.workflows.datasets import dataset_by_id, find_member
from core.workflows.home import Home
from core.workflows.jobs import score_soon
from core.workflows.offers import KEPT_FOR, KEPT_IF_DECLINED
from db import labels, offers, queues
from db.tables import Record, now

_RESCORE_AFTER = timedelta(minutes=10)

Token = Annotated[str, Field(pattern=r"^[\w-]{8,64}$")]


class Action(BaseModel):
    """One key press. It names its film, and can be sent again without being stored again."""

    action: Literal["label", "undo", "skip", "unskip"] = "label"
    token: Token
    dataset: int = Field(ge=1, lt=2**31)
    film: str = Field(pattern=r"^[0-9a-f]{64}$")
    value: str = ""
    note: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    cleared: bool = False
    """The reader has checked that a visitor's film shows nothing that identifies anyone."""
    undoes: Token | None = None


def act(home: Home, actor: Actor, action: Action, adjudicating: bool = False) -> None:
    if adjudicating:
        actor.require_admin()
    with home.db.write() as connection:
        member = find_member(connection, action.dataset, action.film)
        if action.action == "skip":
            queues.skip(connection, member.film_id, actor.id)
        elif action.action == "unskip":
            queues.unskip(connection, actor.id, film_id=member.film_id)
        elif stored := labels.by_token(connection, action.token):
            if (stored.user_id, stored.film_id, stored.value or "") != (
                actor.id,
                member.film_id,
                action.value,
            ):
                raise LightboxError("Another label has been stored under this token.")
        else:
            dataset = dataset_by_id(connection, action.dataset)
            if action.action == "undo":
                _undo(connection, actor, action, member)
            else:
                kind = Kind.ADJUDICATED if adjudicating else Kind.READ
                _label(connection, actor, action, kind, dataset, member)
            if dataset.offers:
                kept = KEPT_IF_DECLINED if action.value in MARKS else KEPT_FOR
                offers.set_expiry(connection, member.film_id, now() + kept)
            refresh(connection, [member.film_id])
            score_soon(connection, dataset.name, _RESCORE_AFTER)
        if action.action in ("label", "skip"):
            queues.release(connection, actor.id, film_id=member.film_id)


def _label(
    connection: Connection,
    actor: Actor,
    action: Action,
    kind: Kind,
    dataset: Record,
    member: Record,
) -> None:
    if action.value not in dataset.classes and action.value not in MARKS:
        raise LightboxError(f"{action.value!r} is not a class of this dataset. Reload the page.")
    is_class = action.value not in MARKS
    if member.state == State.OFFERED and is_class and not action.cleared:
        raise LightboxError(
            "Confirm first that the visitor's film shows nothing that identifies anyone."
        )
    labels.add(
        connection,
        **action.model_dump(include={"token", "value", "seconds"}),
        film_id=member.film_id,
        dataset_id=dataset.id,
        kind=kind,
        user_id=actor.id,
        blind=kind == Kind.READ and not queues.is_exposed(connection, member.film_id, actor.id),
        cleared=dataset.offers and is_class and action.cleared,
        note=action.note or None,
    )


def _undo(connection: Connection, actor: Actor, action: Action, member: Record) -> None:
    event = labels.by_token(connection, action.undoes or "")
    if event is None or event.film_id != member.film_id:
        raise NotFound("The label to undo was never stored.")
    if event.user_id != actor.id:
        raise Forbidden("You can undo your own labels only.")
    if event.stands:
        labels.revoke(connection, event, user_id=actor.id, token=action.token)


def own_history(home: Home, actor: Actor, offset: int, limit: int) -> Sequence[Record]:
    with home.db.read() as connection:
        return labels.latest_by(connection, actor.id, offset, limit)


def void_labels(home: Home, actor: Actor, name: str) -> int:
    """Revoke all that one person has said. The events stay in the history."""
    actor.require_admin()
    with home.db.write() as connection:
        events = labels.standing_by(connection, find_user(connection, name).id)
        for event in events:
            labels.revoke(connection, event, user_id=actor.id or None, note="Voided")
        refresh(connection, list({event.film_id for event in events}))
    return len(events)
