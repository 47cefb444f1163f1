"""The figures that an evaluation gives."""

from pydantic import BaseModel

from core.evaluation.calibration import Bin

Interval = tuple[float, float]
"""95 %, from resampling patients."""


class ClassScores(BaseModel):
    """One class against the rest. A figure is None where the films cannot give it."""

    films: int
    accuracy: float
    precision: float | None
    sensitivity: float | None
    specificity: float | None
    f1: float | None
    mcc: float | None
    roc_auc: float | None
    intervals: dict[str, Interval]


class Scores(BaseModel):
    """Macro means are over the classes that have films."""

    films: int
    accuracy: float
    balanced_accuracy: float
    """Also the macro sensitivity."""
    macro_precision: float
    macro_specificity: float | None
    macro_f1: float
    macro_roc_auc: float | None
    mcc: float
    intervals: dict[str, Interval]
    per_class: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]
    """Films by label, then by prediction."""
    accuracy_by_source: dict[str, float]
    by_source: dict[str, dict[str, tuple[int, int]]] = {}
    """By source and class: the films that were read rightly, and all the films."""
    reliability: list[Bin] = []

    @property
    def calibration_error(self) -> float:
        """The mean gap between stated confidence and accuracy."""
        return sum(each.share * abs(each.confidence - each.accuracy) for each in self.reliability)


class NewSources(BaseModel):
    """The same recipe, trained without some sources in turn, on those sources' test films."""

    left_out: tuple[tuple[str, ...], ...]
    scores: Scores
    ok_share: float
    ok_accuracy: float | None


class Epoch(BaseModel):
    loss: float
    accuracy: float
    val_loss: float | None
    val_accuracy: float | None
    seconds: float


TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_precision": "Macro precision",
    "macro_specificity": "Macro specificity",
    "macro_f1": "Macro F1",
    "macro_roc_auc": "Macro ROC AUC",
    "mcc": "MCC",
}
CLASS_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "mcc": "MCC",
    "roc_auc": "ROC AUC",
}


def figure(scores: Scores | ClassScores, name: str) -> str:
    """As `0.917 (0.902 to 0.930)`."""
    value, interval = getattr(scores, name), scores.intervals.get(name)
    if value is None:
        return "-"
    return f"{value:.3f}" + (" ({:.3f} to {:.3f})".format(*interval) if interval else "")
