"""The figures that an evaluation gives."""

from pydantic import BaseModel


class ClassScores(BaseModel):
    """A figure is None where the films cannot give it, as for a class with no film."""

    films: int
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    roc_auc: float | None


class Scores(BaseModel):
    films: int
    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    mcc: float
    per_class: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]
    """Films by label, then by prediction."""
    accuracy_by_source: dict[str, float]
