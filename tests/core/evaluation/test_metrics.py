import numpy as np
import pytest

from core.evaluation.calibration import fit_temperature
from core.evaluation.metrics import score


def test_scores_match_a_count_by_hand():
    probabilities = np.array([[0.8, 0.1, 0.1], [0.7, 0.2, 0.1], [0.3, 0.1, 0.6], [0.4, 0.5, 0.1]])
    scores = score(["z", "a", "m"], ["z", "z", "z", "a"], probabilities, ["x", "y", "y", "y"])
    assert (scores.accuracy, scores.balanced_accuracy) == pytest.approx((3 / 4, (2 / 3 + 1) / 2))
    assert scores.confusion["z"] == {"z": 2, "a": 0, "m": 1}
    assert scores.per_class["z"].roc_auc == pytest.approx(2 / 3)
    assert dict(scores.per_class["m"]) == {
        "films": 0,
        "sensitivity": None,
        "specificity": 0.75,
        "precision": 0,
        "roc_auc": None,
    }
    assert scores.accuracy_by_source == pytest.approx({"x": 1, "y": 2 / 3})


@pytest.mark.parametrize("overconfidence", [0.7, 1, 3])
def test_the_temperature_undoes_overconfidence(overconfidence):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 4))
    targets = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    temperature, _ = fit_temperature(logits * overconfidence, targets, np.ones(4000))
    assert temperature == pytest.approx(overconfidence, rel=0.08)
