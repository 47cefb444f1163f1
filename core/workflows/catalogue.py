"""Which models there are, and which are served."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from core.errors import LightboxError
from core.inference.lineup import Lineup, line_up
from core.models.manifest import ModelRef
from core.models.store import BrokenModel
from core.workflows.home import Home
from db import models

ENSEMBLE = "ensemble"


def served(home: Home) -> list[ModelRef]:
    shipped = {ref.name: ref.version for ref in home.models.shipped()}
    with home.db.read() as connection:
        rows = models.served(connection)
    trained = {row.name for row in rows if not row.shipped}
    wanted = {name: version for name, version in shipped.items() if name not in trained}
    if {row.name: row.version for row in rows if row.shipped} != wanted:
        with home.db.write() as connection:
            models.follow_release(connection, shipped)
            rows = models.served(connection)
    return [ModelRef(name=row.name, version=row.version) for row in rows]


def resolve(home: Home, text: str) -> ModelRef:
    """`NAME@VERSION`; or `NAME`, for its served version and, if none is served, its newest."""
    name, _, version = text.strip().lower().partition("@")
    every = home.models.every()
    for ref in (*served(home), *reversed(every)):
        if ref.name == name and version in ("", ref.version):
            return ref
    raise LightboxError(
        f"There is no model {text!r}. The models are: {', '.join(map(str, every))}."
    )


def lineup(home: Home, names: Iterable[str] = ()) -> Lineup:
    """The named models or, with no names, the served ones."""
    if refs := [resolve(home, name) for name in names]:
        return line_up(home.models, refs)
    refs = served(home)
    if ensemble := next((ref for ref in refs if ref.name == ENSEMBLE), None):
        with suppress(BrokenModel):  # Without a sound ensemble, every served model votes.
            home.models.weights(home.models.manifest(ensemble))
            return line_up(home.models, [ensemble], beside=refs)
    return line_up(home.models, refs)


def list_models(home: Home) -> list[dict[str, Any]]:
    serving, shipped = served(home), home.models.shipped()
    listed = []
    for ref in home.models.every():
        row: dict[str, Any] = ref.model_dump() | {
            "served": ref in serving,
            "shipped": ref in shipped,
        }
        row |= dict.fromkeys(["backbone", "recipe", "head", "balanced_accuracy", "problem"])
        try:
            manifest = home.models.manifest(ref)
            row |= manifest.model_dump(
                mode="json", include={"recipe", "head", "classes", "created"}
            )
            row["backbone"] = manifest.backbone and manifest.backbone.name
            row["members"] = [str(member) for member in manifest.members]
            row["balanced_accuracy"] = manifest.test and manifest.test.balanced_accuracy
            home.models.weights(manifest)
        except BrokenModel as error:
            row["problem"] = str(error)
        listed.append(row)
    return listed
