import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.imaging.region import Region
from core.inference.lineup import Lineup, Slot
from core.inference.reading import Findings, Prediction, read_together
from core.models.manifest import ModelRef
from tests.films import CLASSES


def together(*votes, doubt=None, shares=()):
    keys = [f"m{at}" for at in range(len(votes))]
    slots = [
        Slot(key, ModelRef(name=key, version="1"), None, share)
        for key, share in zip(keys, shares or [1] * len(keys), strict=True)
    ]
    predictions = {
        key: Prediction("1", "test", vote, Region()) for key, vote in zip(keys, votes, strict=True)
    }
    return read_together(Findings("f", doubt=doubt, predictions=predictions), Lineup(slots, None))


@given(
    st.lists(
        st.tuples(st.permutations(CLASSES), st.lists(st.floats(0.01, 1), min_size=4, max_size=4)),
        min_size=1,
    )
)
def test_models_are_aligned_by_key(drawn):
    votes = [
        {key: w / sum(weights) for key, w in zip(keys, weights, strict=True)}
        for keys, weights in drawn
    ]
    mean = together(*votes).probabilities
    assert tuple(mean) == CLASSES
    assert mean == pytest.approx(
        {key: sum(vote[key] for vote in votes) / len(votes) for key in CLASSES}
    )


SURE, OTHER = {"covid": 0.99, "normal": 0.01}, {"covid": 0.4, "normal": 0.6}


@pytest.mark.parametrize(
    ("reading", "status", "reason"),
    [
        (together(SURE, SURE, OTHER), "ok", ""),
        (together(SURE, OTHER, OTHER, shares=(1, 0.2, 0.2)), "ok", ""),
        (together(SURE, OTHER, shares=(1, 0)), "ok", ""),
        (together(SURE, OTHER, OTHER), "unsure", "disagree"),
        (together({"covid": 0.4, "pneumonia": 0.3, "normal": 0.3}), "unsure", "58 %"),
        (together({"covid": 0.6, "normal": 0.4}), "unsure", "75 %"),
        (together(SURE, {"covid": 0.9, "other": 0.1}), "unsure", "different classes"),
        (together(SURE, doubt="A lateral."), "unsure", "A lateral."),
        (together(), "error", "No model"),
    ],
)
def test_status(reading, status, reason):
    assert reading.status == status
    assert reason in (reading.reason or "")
    assert reading.label == (None if status == "error" else "covid")
