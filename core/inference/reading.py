"""What the models make of one film: each one's prediction, and their joint reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from PIL import Image

from core.classes import in_order
from core.evaluation.voting import combine
from core.imaging.overlay import heat_layer
from core.imaging.preprocessing import Region
from core.inference.lineup import Lineup, Slot

Status = Literal["ok", "unsure", "refused", "error"]


@dataclass(frozen=True)
class Prediction:
    version: str
    runtime: str
    probabilities: dict[str, float]
    region: Region
    heatmaps: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return _likeliest(self.probabilities)

    def layer(self, key: str) -> Image.Image:
        """A class's heatmap, as it is drawn."""
        return heat_layer(self.heatmaps[key], self.probabilities[key])


@dataclass
class Findings:
    """What is known of a file so far. It holds no pixels."""

    file: str
    rejection: tuple[Status, str] | None = None
    doubt: str | None = None
    predictions: dict[str, Prediction] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    """Why a model gave no prediction."""


@dataclass(frozen=True)
class Reading:
    file: str
    status: Status
    reason: str | None = None
    probabilities: dict[str, float] | None = None
    models: Mapping[str, Prediction] = field(default_factory=dict)
    unavailable: Mapping[str, str] = field(default_factory=dict)
    ensemble: dict[str, str] | None = None
    """Its name and version, where the reading is that of a whole ensemble."""
    agreeing: int = 0
    voting: int = 0

    @property
    def label(self) -> str | None:
        return (self.probabilities and _likeliest(self.probabilities)) or None

    def record(self) -> dict[str, Any]:
        """The JSON that the command line and the API give."""
        return {
            "file": self.file,
            "status": self.status,
            "label": self.label,
            "reason": self.reason,
            "probabilities": self.probabilities and _rounded(self.probabilities),
            "ensemble": self.ensemble,
            "models": {
                key: {
                    "version": prediction.version,
                    "label": prediction.label,
                    "probabilities": _rounded(prediction.probabilities),
                    "runtime": prediction.runtime,
                }
                for key, prediction in self.models.items()
            },
            "unavailable": dict(self.unavailable),
        }


def read_together(
    findings: Findings, lineup: Lineup, chosen: Sequence[Slot] | None = None
) -> Reading:
    """By default, of all the models. A whole ensemble votes by its rule; others are averaged."""
    if findings.rejection:
        return Reading(findings.file, *findings.rejection)
    slots = lineup.slots if chosen is None else chosen
    models = {s.key: findings.predictions[s.key] for s in slots if s.key in findings.predictions}
    absent = {s.key: findings.absent[s.key] for s in slots if s.key in findings.absent}
    voters = [slot for slot in slots if slot.votes] or slots
    votes = [models[slot.key] for slot in voters if slot.key in models]
    if not votes:
        reason = " ".join(["No model is available.", *dict.fromkeys(absent.values())])
        return Reading(findings.file, "error", reason, models=models, unavailable=absent)
    classes = in_order(key for vote in votes for key in vote.probabilities)
    ensemble = lineup.ensemble
    whole = ensemble and {s.ref for s in voters if s.key in models} == set(ensemble.members)
    rows = [np.array([vote.probabilities.get(key, 0) for key in classes]) for vote in votes]
    rule = ensemble.vote if ensemble and whole else "mean"
    joint = dict(zip(classes, combine(rows, rule).tolist(), strict=True))
    agreeing = sum(vote.label == _likeliest(joint) for vote in votes)
    doubts = {
        findings.doubt: findings.doubt,
        f"Only {len(votes)} of the {len(voters)} models gave a reading.": len(votes) < len(voters),
        "The models know different classes.": any(
            len(v.probabilities) < len(classes) for v in votes
        ),
        "No class reaches 50 %.": max(joint.values()) < 0.5,
        "No more than half of the models agree.": 2 * agreeing <= len(votes),
    }
    reason = " ".join(text for text, holds in doubts.items() if text and holds)
    named = ensemble.ref.model_dump() if ensemble and whole else None
    status: Status = "unsure" if reason else "ok"
    return Reading(
        findings.file, status, reason or None, joint, models, absent, named, agreeing, len(votes)
    )


def _likeliest(probabilities: Mapping[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def _rounded(probabilities: Mapping[str, float]) -> dict[str, float]:
    return {key: round(value, 7) for key, value in probabilities.items()}
