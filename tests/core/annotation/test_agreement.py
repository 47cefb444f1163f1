from collections import Counter

import pytest

from core.annotation.agreement import cohen_kappa, confusions, fleiss_kappa


def test_cohens_kappa():
    # Observed 0.7; by chance 0.5 * 0.6 + 0.5 * 0.4.
    assert cohen_kappa(
        Counter({("y", "y"): 20, ("y", "n"): 5, ("n", "y"): 10, ("n", "n"): 15})
    ) == pytest.approx(0.4)
    assert cohen_kappa(Counter({("y", "y"): 3})) is None


def test_fleiss_kappa():
    # Observed (1 + 1/3 + 1 + 0) / 4; the shares are 5/12, 6/12 and 1/12, so chance is 62/144.
    chance = 62 / 144
    films = ["aaa", "abb", "bbb", "abc", "a"]
    assert fleiss_kappa(films) == pytest.approx((7 / 12 - chance) / (1 - chance))
    assert fleiss_kappa(["aa", "bbb"]) == pytest.approx(1)
    assert fleiss_kappa(["aa", "b"]) is None


def test_confusion_keeps_who_said_what():
    films = [{"b": "tb", "a": "normal"}, {"a": "normal", "b": "tb"}, {"a": "tb"}]
    assert confusions(films) == {("a", "b"): {("normal", "tb"): 2}}
