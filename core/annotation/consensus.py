"""The one rule that gives a film's current label. docs/labelling.md gives it in words."""

from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from core.annotation.marks import IDENTIFYING, MARKS


class Kind(StrEnum):
    IMPORTED = "imported"
    READ = "read"
    ADJUDICATED = "adjudicated"
    REVOKED = "revoked"


class State(StrEnum):
    """Only a film that is `LABELLED` is trained on or scored."""

    UNLABELLED = "unlabelled"
    LABELLED = "labelled"
    CONFLICT = "conflict"
    EXCLUDED = "excluded"
    OFFERED = "offered"


BASES = ("imported", "read", "reference", "adjudicated")
"""What a label can rest on, weakest first."""


class Policy(Protocol):
    """A dataset's settings."""

    @property
    def classes(self) -> Collection[str]: ...
    @property
    def reads(self) -> int: ...
    @property
    def offers(self) -> bool: ...


class Event(Protocol):
    """A label that has not been revoked."""

    @property
    def kind(self) -> str: ...
    @property
    def value(self) -> str: ...
    @property
    def user_id(self) -> int | None: ...
    @property
    def reference(self) -> bool: ...
    @property
    def blind(self) -> bool | None: ...
    @property
    def cleared(self) -> bool | None: ...


class Claim(NamedTuple):
    """What the strongest evidence on one film says: nothing, one thing, or several."""

    basis: str | None
    labels: frozenset[str]
    marks: frozenset[str]


class Current(NamedTuple):
    state: State
    label: str | None
    mark: str | None
    basis: str | None
    disputed: bool
    """It waits for adjudication."""
    needs: str | None
    """The read that it waits for: `label`, `check`, `second` or `clearing`."""
    first_reader: int | None
    reviewed: bool


def claim(policy: Policy, events: Sequence[Event]) -> Claim:
    """`events` are oldest first."""
    events = _understood(policy, events)
    rulings = [event.value for event in events if event.kind == Kind.ADJUDICATED]
    imported = [event for event in events if event.kind == Kind.IMPORTED]
    reference = {event.value for event in imported if event.reference}
    reads = [event.value for event in _latest_reads(events)]
    marks = set(reads) & set(MARKS)
    if rulings:
        basis, values = "adjudicated", {rulings[-1]}
    elif reference:
        basis, values = "reference", reference | marks
    elif len(reads) >= policy.reads or marks:
        basis, values = "read", set(reads)
    else:
        basis, values = "imported", {event.value for event in imported}
    return Claim(
        basis if values else None, frozenset(values - set(MARKS)), frozenset(values & set(MARKS))
    )


def current_label(policy: Policy, events: Sequence[Event], copies: Iterable[Claim] = ()) -> Current:
    """A near copy gives no label, but contests one that rests on nothing stronger than its own."""
    own, events = claim(policy, events), _understood(policy, events)
    reads = _latest_reads(events)
    answers = {event.value for event in reads}
    settled = own.basis == "adjudicated"
    labels = set(own.labels)
    for copy in copies:
        if (
            own.labels
            and not settled
            and copy.basis
            and own.basis
            and BASES.index(copy.basis) >= BASES.index(own.basis)
        ):
            labels |= copy.labels
    identifies = IDENTIFYING in (own.marks if settled else answers)
    if policy.offers and (identifies or not any(event.cleared for event in events)):
        state = State.OFFERED
    elif len(labels) > 1 or (own.basis == "read" and len(answers) > 1):
        state = State.CONFLICT
    else:
        state = State.EXCLUDED if own.marks else State.LABELLED if labels else State.UNLABELLED
    if state == State.OFFERED:
        needs = None if reads else "clearing"
    elif settled or len(reads) >= policy.reads:
        needs = None
    else:
        needs = "second" if reads else "label" if state == State.UNLABELLED else "check"
    decided = state in (State.LABELLED, State.EXCLUDED)
    return Current(
        state=state,
        label=min(labels, default=None) if decided else None,
        mark=min(own.marks, default=None) if decided else None,
        basis=own.basis,
        disputed=state == State.CONFLICT
        or (own.basis == "reference" and not answers <= own.labels),
        needs=needs,
        first_reader=reads[0].user_id if reads else None,
        reviewed=settled or any(not event.blind for event in reads),
    )


def _understood(policy: Policy, events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.value in policy.classes or event.value in MARKS]


def _latest_reads(events: Sequence[Event]) -> list[Event]:
    return list({event.user_id: event for event in events if event.kind == Kind.READ}.values())
