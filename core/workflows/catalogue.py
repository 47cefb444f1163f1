"""Which models there are, and which are served."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from core.errors import BrokenModel, NotFound
from core.inference.lineup import Lineup, line_up
from core.models.manifest import Manifest, ModelRef
from core.training.recipes import ENSEMBLE
from core.workflows.home import Home
from db import servings
from db.tables import Record


class Serving(NamedTuple):
    leads: tuple[ModelRef, ...]
    """What gives the joint reading: one ensemble or model or, failing that, all those shipped."""
    beside: tuple[ModelRef, ...]


def serving(home: Home) -> Serving:
    with home.db.read() as connection:
        return serving_of(home, *servings.standing(connection, 1))


def serving_of(home: Home, row: Record | None = None) -> Serving:
    beside = tuple(map(ModelRef.parse, row.beside)) if row else ()
    if row and row.lead:
        return Serving((ModelRef.parse(row.lead),), beside)
    shipped = home.models.shipped()
    for ref in shipped:
        if ref.name == ENSEMBLE:
            with suppress(BrokenModel):
                home.models.weights(home.models.manifest(ref))
                return Serving((ref,), beside)
    return Serving(tuple(shipped), beside)


def served(home: Home, now: Serving | None = None) -> list[ModelRef]:
    """With the members of ensembles."""
    leads, beside = now or serving(home)
    members = [slot.ref for slot in line_up(home.models, leads).slots]
    return list(dict.fromkeys([*leads, *members, *beside]))


def members_of(home: Home, refs: Sequence[ModelRef]) -> list[Manifest]:
    """An ensemble stands for its members."""
    named = [home.models.manifest(ref) for ref in refs]
    parts = dict.fromkeys(ref for model in named for ref in model.members or [model.ref])
    return [home.models.manifest(ref) for ref in parts]


def sound_members(home: Home, refs: Sequence[ModelRef]) -> list[Manifest]:
    """As `members_of`, less any whose manifest cannot be read."""
    return [slot.manifest for slot in line_up(home.models, refs).slots if slot.manifest]


def resolve(home: Home, text: str, newest: bool = False) -> ModelRef:
    """`NAME@VERSION`; or `NAME`, for its served version and, if none is served, its newest."""
    name, _, version = text.strip().lower().partition("@")
    every = home.models.every()
    for ref in (*(() if newest else served(home)), *reversed(every)):
        if ref.name == name and version in ("", ref.version):
            return ref
    raise NotFound(f"There is no model {text!r}. The models are: {', '.join(map(str, every))}.")


def lineup(home: Home, names: Iterable[str] = ()) -> Lineup:
    """The named models or, with no names, the served ones."""
    if refs := [resolve(home, name) for name in names]:
        return line_up(home.models, refs)
    return line_up(home.models, *serving(home))


class Version(NamedTuple):
    ref: ModelRef
    served: bool
    shipped: bool
    manifest: Manifest | None
    problem: str | None


def versions(home: Home, check_weights: bool = False) -> list[Version]:
    now, shipped, listed = served(home), home.models.shipped(), []
    for ref in home.models.every():
        manifest = problem = None
        try:
            manifest = home.models.manifest(ref)
            if check_weights:
                home.models.weights(manifest)
        except BrokenModel as error:
            problem = str(error)
        listed.append(Version(ref, ref in now, ref in shipped, manifest, problem))
    return listed


def list_models(home: Home) -> list[dict[str, Any]]:
    listed = []
    for ref, is_served, shipped, manifest, problem in versions(home, check_weights=True):
        row = ref.model_dump() | {"served": is_served, "shipped": shipped, "problem": problem}
        row |= dict.fromkeys(["backbone", "recipe", "head", "balanced_accuracy"])
        if manifest:
            row |= manifest.model_dump(mode="json", include={"recipe", "classes", "created"})
            row |= {
                "backbone": manifest.backbone and manifest.backbone.name,
                "head": manifest.head,
                "members": [str(member) for member in manifest.members],
                "parent": manifest.parent and str(manifest.parent),
                "snapshot": manifest.training.snapshot,
                "balanced_accuracy": manifest.test and manifest.test.balanced_accuracy,
                "new_sources": manifest.new_sources
                and manifest.new_sources.scores.balanced_accuracy,
                "audit": manifest.audit and manifest.audit.finding,
                "interval": manifest.test and manifest.test.intervals["balanced_accuracy"],
            }
        listed.append(row)
    return listed
