"""Making an ensemble of saved models."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from core.evaluation.voting import Vote
from core.models.manifest import TRAINED_ON, Manifest, TrainingData
from core.models.names import model_title
from core.models.store import Model, ModelStore
from core.training.snapshot import fingerprints


def ensemble_of(
    store: ModelStore, name: str, recipe: str, members: Sequence[Manifest], vote: Vote
) -> Model:
    manifest = Manifest(
        name=name,
        title=model_title(name),
        classes=members[0].classes,
        recipe=recipe,
        settings={"vote": vote},
        members=tuple(member.ref for member in members),
        vote=vote,
        training=_joint_data([member.training for member in members]),
    )
    seen = fingerprints([], *(store.weights(member)[TRAINED_ON] for member in members))
    return Model(manifest, {TRAINED_ON: seen}, {})


def _joint_data(parts: Sequence[TrainingData]) -> TrainingData:
    """Summed over the members' distinct snapshots."""
    first, *others = distinct = list({part.snapshot: part for part in parts}.values())
    if not others:
        return first
    by_source: dict[str, Counter[str]] = {}
    for part in distinct:
        for source, counts in part.by_source.items():
            by_source.setdefault(source, Counter()).update(counts)
    return TrainingData(
        datasets=tuple(dict.fromkeys(name for part in distinct for name in part.datasets)),
        snapshot=hashlib.sha256(" ".join(part.snapshot for part in distinct).encode()).hexdigest(),
        train=sum(part.train for part in distinct),
        validation=sum(part.validation for part in distinct),
        by_source={source: dict(counts) for source, counts in by_source.items()},
    )
