"""Scores from labels and probabilities."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn import metrics

from core.evaluation.scores import ClassScores, Scores


def score(
    classes: Sequence[str], labels: Sequence[str], probabilities: np.ndarray, sources: Sequence[str]
) -> Scores:
    """`probabilities` has a column for each class. Means are over the classes that have films."""
    truth, predicted = np.array(labels), np.array(classes)[probabilities.argmax(axis=1)]
    present = [key for key in classes if key in truth]
    confusion = metrics.confusion_matrix(truth, predicted, labels=classes)
    right, origin = truth == predicted, np.array(sources)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # One class only.
        mcc = metrics.matthews_corrcoef(truth, predicted)
    return Scores(
        films=len(truth),
        accuracy=right.mean(),
        balanced_accuracy=metrics.recall_score(truth, predicted, labels=present, average="macro"),
        macro_f1=metrics.f1_score(truth, predicted, labels=present, average="macro"),
        mcc=mcc,
        per_class={
            key: _class_scores(truth == key, predicted == key, column)
            for key, column in zip(classes, probabilities.T, strict=True)
        },
        confusion={
            key: dict(zip(classes, row, strict=True))
            for key, row in zip(classes, confusion.tolist(), strict=True)
        },
        accuracy_by_source={
            source: right[origin == source].mean() for source in sorted(set(sources))
        },
    )


def _class_scores(has: np.ndarray, called: np.ndarray, probability: np.ndarray) -> ClassScores:
    def share(flags: np.ndarray) -> float | None:
        return float(flags.mean()) if len(flags) else None

    return ClassScores(
        films=int(has.sum()),
        sensitivity=share(called[has]),
        specificity=share(~called[~has]),
        precision=share(has[called]),
        roc_auc=metrics.roc_auc_score(has, probability) if 0 < has.sum() < len(has) else None,
    )
