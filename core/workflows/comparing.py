"""A candidate against what is served, on films that neither trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.classes import as_class, title
from core.errors import BrokenModel
from core.evaluation.metrics import Difference, difference
from core.inference.lineup import line_up
from core.models.manifest import TRAINED_ON, Manifest, ModelRef
from core.progress import Progress
from core.training.recipes import ADAPT
from core.workflows.actors import Actor
from core.workflows.catalogue import Serving, members_of, serving, sound_members
from core.workflows.home import Home
from core.workflows.labelled import Relatives, dataset_names, digests_of, holdings
from db import scores
from db.tables import Record

FEWEST_FILMS, MOST_FILMS = 10, 2000
MOST_FORGOTTEN = 0.05

Known = dict[int, Mapping[str, float]]


class Change(NamedTuple):
    digest: str
    label: str
    served: str
    candidate: str

    @property
    def mended(self) -> bool:
        return self.candidate == self.label

    @property
    def broken(self) -> bool:
        return self.served == self.label


@dataclass(frozen=True)
class Comparison:
    candidate: Manifest
    serving: Serving
    rivals: tuple[ModelRef, ...]
    films: int
    unread: int
    """Further films that could be compared on, once the models have read them."""
    difference: Difference | None
    changes: list[Change]
    lost_classes: list[str]
    shortcuts: list[str]
    """The models that would gain a vote although their audit finds mostly shortcut."""

    @property
    def against(self) -> str:
        return ", ".join(map(str, self.rivals))

    @property
    def summary(self) -> str:
        if not self.difference:
            return f"No labelled film can compare it with {self.against or 'a served model'}."
        ours, theirs, (low, high) = self.difference
        return (
            f"Balanced accuracy {ours:.3f} against {theirs:.3f} for {self.against}, on "
            f"{self.films:,} films: {ours - theirs:+z.3f} (95 % interval {low:+.3f} to "
            f"{high:+.3f})."
        )

    @property
    def objections(self) -> list[str]:
        """Why promotion needs an override."""
        lost, forgotten = ", ".join(map(title, self.lost_classes)), self.candidate.forgetting or 0
        reasons = {
            "Too few films show that it is as good as what is served.": (
                self.films < max(FEWEST_FILMS, self.unread)
            ),
            "It does worse than what is served.": self.difference and self.difference.gain < 0,
            f"It has forgotten {forgotten:.3f} of its old score.": forgotten > MOST_FORGOTTEN,
            f"The joint reading would lose {lost}.": lost,
        }
        objections = [text for text, holds in reasons.items() if holds and self.rivals]
        if self.shortcuts:
            objections.append(f"The score of {', '.join(self.shortcuts)} is mostly shortcut.")
        return objections


def compare(home: Home, actor: Actor, ref: ModelRef) -> Comparison:
    """From stored predictions alone. `read_for_comparison` makes them."""
    actor.require_admin()
    candidate, now = home.models.manifest(ref), serving(home)
    rivals = _rivals(home, candidate, now)
    possible, known = _ground(home, candidate, rivals)
    films = [film for film in possible if all(film.film_id in each for each in known.values())]
    had = next((rival.classes for rival in sound_members(home, rivals)), ())
    result, changes = None, []
    if films:
        # Where one side has merged classes, both are judged on those.
        classes = had if as_class("", had) else candidate.classes
        labels = [as_class(film.label, classes) or "" for film in films]
        ours, theirs = (
            [as_class(key, classes) or key for key in _readings(home, side, films, known)]
            for side in ([ref], rivals)
        )
        result = difference(labels, ours, theirs, [film.group_id for film in films])
        every = map(Change, digests_of(films), labels, theirs, ours)
        changes = [change for change in every if change.served != change.candidate]
    leads = candidate.members or ref.name in (lead.name for lead in now.leads)
    lost = [key for key in had if leads and key not in candidate.classes]
    lost = [key for key in lost if not key.startswith("not-")]
    unread = len(possible) - len(films)
    shortcuts = _shortcuts(home, candidate, now)
    return Comparison(candidate, now, rivals, len(films), unread, result, changes, lost, shortcuts)


def read_for_comparison(home: Home, ref: ModelRef, progress: Progress) -> None:
    from core.workflows.reading_stored import predict_and_keep  # Loads torch.

    candidate = home.models.manifest(ref)
    films, known = _ground(home, candidate, _rivals(home, candidate, serving(home)))
    for member, done in known.items():
        if missing := [film for film in films if film.film_id not in done]:
            predict_and_keep(home, home.models.manifest(member), missing, progress)


def _shortcuts(home: Home, candidate: Manifest, now: Serving) -> list[str]:
    """An adapted ensemble is judged as a whole, and only where its base was no shortcut already."""

    def is_one(manifest: Manifest) -> bool:
        return bool(manifest.audit and manifest.audit.finding == "shortcut")

    voting = [s.manifest for s in line_up(home.models, now.leads).slots if s.votes and s.manifest]
    names = {*(lead.name for lead in now.leads), *(each.name for each in voting)}
    if names and not candidate.members and candidate.name not in names:
        return []
    if candidate.recipe == ADAPT:
        suspects = [] if any(map(is_one, voting)) else [candidate]
    else:
        parts = members_of(home, candidate.voters)
        suspects = [candidate, *(part for part in parts if part not in voting)]
    return [str(each.ref) for each in suspects if is_one(each)]


def _rivals(home: Home, candidate: Manifest, now: Serving) -> tuple[ModelRef, ...]:
    """For one model, the served one of its name, or else of its backbone. Otherwise, the lead."""
    if candidate.backbone:
        others = [
            m for m in sound_members(home, [*now.leads, *now.beside]) if m.ref != candidate.ref
        ]
        alike = [m for m in others if m.name == candidate.name]
        alike += [m for m in others if m.backbone and m.backbone.name == candidate.backbone.name]
        if alike:
            return (alike[0].ref,)
    return now.leads


def _ground(
    home: Home, candidate: Manifest, rivals: Sequence[ModelRef]
) -> tuple[list[Record], dict[ModelRef, Known]]:
    """The films to compare on, test films first, and what each network is known to say of them.

    Where a network used a film whole, its out-of-fold prediction stands in.
    """
    names, networks = dataset_names(home), members_of(home, [candidate.ref])
    try:
        networks += members_of(home, rivals)
        trained_on = [home.models.weights(network)[TRAINED_ON] for network in networks]
    except BrokenModel:  # A damaged model must not stand in the way of its replacement.
        return [], {}
    own = [name for name in names if name in candidate.training.datasets]
    films = holdings(home, own or names).labelled if rivals else []
    relatives, known = Relatives(home, digests_of(films)), {}
    for network, fingerprints in zip(networks, trained_on, strict=True):
        with home.db.read() as connection:
            plain, folded = (
                scores.predicted(connection, str(network.ref), f) for f in (False, True)
            )
        seen = relatives.seen_by(fingerprints)
        films = [
            film
            for film in films
            if as_class(film.label, network.classes)
            and (film.film_id in folded or film.digest not in seen)
        ]
        known[network.ref] = plain | folded
    return sorted(films, key=lambda film: film.split != "test")[:MOST_FILMS], known


def _readings(
    home: Home, side: Sequence[ModelRef], films: Sequence[Record], known: Mapping[ModelRef, Known]
) -> list[str]:
    members = members_of(home, side)
    classes = members[0].classes
    each = [
        np.array([[known[m.ref][film.film_id].get(key, 0) for key in classes] for film in films])
        for m in members
    ]
    joint = home.models.manifest(side[0]).voting(each)
    return [classes[at] for at in joint.argmax(axis=1)]
