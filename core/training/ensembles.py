"""Joining models in an ensemble."""

from collections.abc import Sequence

import numpy as np

from core.evaluation.calibration import can_calibrate, fit_temperature
from core.evaluation.voting import Voting
from core.models.manifest import TRAINED_ON, Manifest, TrainingData
from core.models.names import model_title
from core.models.store import Model, ModelStore
from core.training.joining import Joining
from core.training.outcome import Outcome, together
from core.training.snapshot import fingerprints


def ensemble_of(
    store: ModelStore, name: str, recipe: str, members: Sequence[Manifest], joining: Joining
) -> Model:
    seen = fingerprints([], *(store.weights(member)[TRAINED_ON] for member in members))
    manifest = Manifest(
        name=name,
        title=model_title(name),
        classes=members[0].classes,
        recipe=recipe,
        settings=joining.model_dump(mode="json", exclude_defaults=True),
        members=tuple(member.ref for member in members),
        **dict(joining),
        training=_joint_data([member.training for member in members], len(seen)),
    )
    return Model(manifest, {TRAINED_ON: seen}, {})


def calibrate(voting: Voting, validation: Sequence[Outcome]) -> Voting:
    """A mean of calibrated models is too timid. Shares of a plurality vote are left as they are."""
    joint = together(validation, voting._replace(temperature=1))
    if voting.vote != "mean" or not can_calibrate(joint.truth, len(joint.classes)):
        return voting
    temperature, _ = fit_temperature(np.log(joint.probabilities + 1e-12), joint.truth)
    return voting._replace(temperature=temperature)


def _joint_data(parts: Sequence[TrainingData], films: int) -> TrainingData:
    """Members with different snapshots have none in common: only their films can be counted."""
    if len({part.snapshot for part in parts}) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.datasets)
    return TrainingData(datasets=tuple(names), snapshot="", train=films, validation=0, by_source={})
