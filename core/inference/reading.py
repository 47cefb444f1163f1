"""What the models make of one film: each one's prediction, and their joint reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from PIL import Image

from core.classes import in_order
from core.evaluation.certainty import LEAST, least
from core.evaluation.voting import Voting
from core.imaging.overlay import heat_layer
from core.imaging.region import Region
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
    corrected: str | None = None
    """How it was sideways or inverted."""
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
    corrected: str | None = None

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
            "corrected": self.corrected,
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
    answered = [slot for slot in voters if slot.key in models]
    if not answered:
        reason = " ".join(["No model is available.", *dict.fromkeys(absent.values())])
        return Reading(findings.file, "error", reason, models=models, unavailable=absent)
    votes = [models[slot.key] for slot in answered]
    classes = in_order(key for vote in votes for key in vote.probabilities)
    ensemble = lineup.ensemble
    if ensemble and {slot.ref for slot in answered} != set(ensemble.voters):
        ensemble = None
    rule = ensemble.voting if ensemble else Voting()
    shares = ensemble.shares_by_member if ensemble else {s.ref: s.share or 1 for s in answered}
    rule = rule._replace(shares=tuple(shares[slot.ref] for slot in answered))
    rows = [np.array([vote.probabilities.get(key, 0) for key in classes]) for vote in votes]
    joint = dict(zip(classes, rule(rows).tolist(), strict=True))
    each = np.array([s.manifest.sure_from if s.manifest else LEAST for s in answered])
    needed = max(least(len(classes)), ensemble.sure_from if ensemble else float(rule.mean(each)))
    doubts = {
        findings.doubt: findings.doubt,
        f"Only {len(votes)} of the {len(voters)} models gave a reading.": len(votes) < len(voters),
        "The models know different classes.": any(
            len(v.probabilities) < len(classes) for v in votes
        ),
        f"No class reaches {needed * 100:.0f} %.": max(joint.values()) < needed,
        "The models disagree.": not rule.agreed(rows),
    }
    reason = " ".join(text for text, holds in doubts.items() if text and holds)
    return Reading(
        findings.file,
        "unsure" if reason else "ok",
        reason or None,
        joint,
        models,
        absent,
        ensemble.ref.model_dump() if ensemble else None,
        sum(vote.label == _likeliest(joint) for vote in votes),
        len(votes),
        findings.corrected,
    )


def _likeliest(probabilities: Mapping[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def _rounded(probabilities: Mapping[str, float]) -> dict[str, float]:
    return {key: round(value, 7) for key, value in probabilities.items()}
