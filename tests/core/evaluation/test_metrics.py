import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from core.evaluation.metrics import difference, score
from core.evaluation.voting import Voting


def test_scores_match_a_count_by_hand():
    probabilities = np.array([[0.8, 0.1, 0.1], [0.7, 0.2, 0.1], [0.3, 0.1, 0.6], [0.4, 0.5, 0.1]])
    scores = score(
        ["z", "a", "m"], ["z", "z", "z", "a"], probabilities, ["x", "y", "y", "y"], range(4)
    )
    assert (scores.accuracy, scores.balanced_accuracy) == pytest.approx((3 / 4, (2 / 3 + 1) / 2))
    assert scores.confusion["z"] == {"z": 2, "a": 0, "m": 1}
    assert scores.per_class["z"].roc_auc == pytest.approx(2 / 3)
    absent = scores.per_class["m"]
    assert (absent.films, absent.specificity, absent.precision) == (0, 0.75, 0)
    assert absent.sensitivity is absent.roc_auc is None
    assert scores.accuracy_by_source == pytest.approx({"x": 1, "y": 2 / 3})


@pytest.mark.parametrize("seed", range(12))
def test_every_figure_is_scikit_learns(seed):
    rng, count = np.random.default_rng(seed), 2 + seed % 3
    truth = np.r_[range(count), rng.integers(count, size=5 * seed)]
    probabilities = rng.dirichlet(np.ones(count), len(truth)).round(1)  # With ties.
    called, keys = probabilities.argmax(axis=1), list("abcd"[:count])
    scores = score(
        keys, [keys[at] for at in truth], probabilities, ["x"] * len(truth), range(len(truth))
    )
    macro = metrics.precision_recall_fscore_support(truth, called, average="macro", zero_division=0)
    areas = [metrics.roc_auc_score(truth == at, probabilities[:, at]) for at in range(count)]
    assert (scores.macro_precision, scores.balanced_accuracy, scores.macro_f1) == pytest.approx(
        macro[:3]
    )
    assert scores.mcc == pytest.approx(metrics.matthews_corrcoef(truth, called))
    assert scores.macro_roc_auc == pytest.approx(np.mean(areas))
    for at, ours in enumerate(scores.per_class.values()):
        pair = truth == at, called == at
        theirs = metrics.accuracy_score, metrics.f1_score, metrics.matthews_corrcoef
        assert [ours.accuracy, ours.f1, ours.mcc] == pytest.approx([each(*pair) for each in theirs])
        assert ours.specificity == pytest.approx(metrics.recall_score(*pair, pos_label=False))


def test_intervals_resample_patients_and_not_films():
    right = np.arange(400) < 320

    def interval(repeats, groups):
        probabilities = np.repeat(np.c_[right, ~right], repeats, axis=0).astype(float)
        return score("ab", "a" * len(groups), probabilities, ["x"] * len(groups), groups).intervals[
            "accuracy"
        ]

    assert interval(1, range(400)) == pytest.approx((0.761, 0.839), abs=0.006)  # Binomial.
    assert interval(4, np.repeat(range(400), 4)) == interval(1, range(400))


def test_a_difference_is_paired():
    labels, first = list("ab" * 100), list("ab" * 50 + "ba" * 50)
    assert difference(labels, first, first, range(200)).interval == (0, 0)
    better = difference(labels, first[:-20] + list("ab" * 10), first, range(200))
    assert (better.gain, better.interval[0] > 0.04) == (pytest.approx(0.1), True)


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_a_plurality_wins_and_the_mean_breaks_a_tie(seed, count):
    members = np.random.default_rng(seed).dirichlet(np.ones(4) / 2, count)
    ballots, joint = np.bincount(members.argmax(axis=1), minlength=4), Voting("plurality")(members)
    assert joint.sum() == pytest.approx(1)
    assert joint.argmax() == max(range(4), key=lambda at: (ballots[at], members[:, at].mean()))
