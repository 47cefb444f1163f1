"""Making an ensemble of saved models."""

from collections.abc import Sequence

from core.evaluation.voting import Vote
from core.models.manifest import TRAINED_ON, Manifest, TrainingData
from core.models.names import model_title
from core.models.store import Model, ModelStore
from core.training.snapshot import fingerprints


def ensemble_of(
    store: ModelStore, name: str, recipe: str, members: Sequence[Manifest], vote: Vote
) -> Model:
    seen = fingerprints([], *(store.weights(member)[TRAINED_ON] for member in members))
    manifest = Manifest(
        name=name,
        title=model_title(name),
        classes=members[0].classes,
        recipe=recipe,
        settings={"vote": vote},
        members=tuple(member.ref for member in members),
        vote=vote,
        training=_joint_data([member.training for member in members], len(seen)),
    )
    return Model(manifest, {TRAINED_ON: seen}, {})


def _joint_data(parts: Sequence[TrainingData], films: int) -> TrainingData:
    """Members with different snapshots have none in common: only their films can be counted."""
    if len({part.snapshot for part in parts}) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.datasets)
    return TrainingData(datasets=tuple(names), snapshot="", train=films, validation=0, by_source={})
