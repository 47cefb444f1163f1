import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.evaluation.calibration import calibrated, fit_offsets, fit_temperature
from core.evaluation.certainty import LEAST, LEAST_SHARE, WANTED_ACCURACY, fit_threshold
from core.evaluation.metrics import score
from core.evaluation.voting import Voting
from core.training.ensembles import calibrate
from core.training.outcome import Outcome
from core.training.snapshot import Item
from tests.films import CLASSES


def honest(seed):
    """Logits whose probabilities are the true ones, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, (4000, 4))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def error(probabilities, targets):
    labels, films = [CLASSES[at] for at in targets], range(len(targets))
    return score(CLASSES, labels, probabilities, ["s"] * len(films), films).calibration_error


@pytest.mark.parametrize("overconfidence", [0.7, 1, 3])
def test_the_temperature_undoes_overconfidence(overconfidence):
    logits, targets = honest(0)
    temperature, _ = fit_temperature(logits * overconfidence, targets)
    assert temperature == pytest.approx(overconfidence, rel=0.08)


def test_offsets_undo_a_lean_to_one_class():
    logits, targets = honest(0)
    offsets = fit_offsets(logits + np.array([3, 0, 0, -1]), targets)
    assert offsets - offsets[1] == pytest.approx([-3, 0, 0, 1], abs=0.15)


@pytest.mark.parametrize("boldness", [0.6, 3])
def test_row_11_an_ensemble_calibrated_on_validation_films_states_its_accuracy_on_others(boldness):
    def members(seed):
        logits, targets = honest(seed)
        noise = np.random.default_rng(seed + 9).normal(0, 0.5, (2, *logits.shape))
        return list(calibrated((logits + noise) * boldness)), targets

    said, targets = members(0)
    films = [Item("", CLASSES[at], "val", 0, "s", b"") for at in targets]
    voting = calibrate(Voting(), [Outcome(CLASSES, films, each) for each in said])
    said, targets = members(1)
    assert error(voting(said), targets) < 0.03 < 0.08 < error(Voting()(said), targets)
    assert (voting(said).argmax(axis=1) == Voting()(said).argmax(axis=1)).all()


@given(st.lists(st.tuples(st.floats(0.25, 1), st.booleans()), min_size=1))
def test_the_threshold_reaches_the_wanted_accuracy_or_is_as_high_as_it_may_be(films):
    confidence, right = map(np.array, zip(*films, strict=True))
    threshold = fit_threshold(confidence, right, 4)
    sure, next_up = confidence >= threshold, confidence >= round(threshold + 0.01, 2)
    assert threshold == LEAST or sure.mean() >= LEAST_SHARE
    assert (
        next_up.mean() < LEAST_SHARE or threshold == 0.99 or right[sure].mean() >= WANTED_ACCURACY
    )
