import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import LightboxError
from core.evaluation.voting import Voting
from core.training.bench import Monitor
from core.training.new_sources import Fold, folds_of, judged
from core.training.outcome import Outcome
from core.training.recipes import RECIPES
from core.training.sampler import Sampler
from core.training.snapshot import Item, Snapshot
from core.workflows.evaluating import evaluate
from core.workflows.experiments import at_new_sources
from core.workflows.importing import import_films
from tests.films import class_folders
from tests.training import train

PAIR, SPLITS = ("covid", "normal"), ("train", "train", "val", "test")


def snapshot(**sources):
    cells = [(source, label) for source, labels in sources.items() for label in labels]
    films = [
        Item(f"{source}{label}{n}", label, SPLITS[n % 4], 1000 * at + n, source, b"")
        for at, (source, label) in enumerate(cells)
        for n in range(200)
    ]
    return Snapshot.of(["d"], films)


def test_a_fold_trains_on_nothing_of_its_sources_and_one_that_loses_a_class_is_named():
    whole, said = snapshot(a=PAIR, b=["normal"], c=["normal"]), []
    folds = dict(folds_of(whole, ["Each"], (), said.append))
    assert (list(folds), said[0][:20]) == ([("b",), ("c",)], "a cannot be left out")
    assert {film.source for film in folds["b",].side("train", "val")} == {"a", "c"}
    assert [film.source for film in folds["b",].side("test")] == ["b"] * 100
    assert [sources for sources, _ in folds_of(whole, ["b + c"], (), print)] == [("b", "c")]
    for asked, cause in {"a": "cannot be left out", "b+b": "twice", "z": "No labelled"}.items():
        with pytest.raises(LightboxError, match=cause):
            list(folds_of(whole, [asked], (), print))


def test_a_source_is_judged_by_a_threshold_from_the_others_validation_films():
    whole = snapshot(a=PAIR, b=PAIR)

    def fold(source, right_from):
        films = [film for film in whole.side("val", "test") if film.source == source]
        confidence = np.linspace(0.76, 0.99, len(films))
        covid = np.array([film.label == "covid" for film in films]) == (confidence > right_from)
        first = np.where(covid, confidence, 1 - confidence)
        return Fold((source,), [Outcome(PAIR, films, np.c_[first, 1 - first])], Voting())

    figures, threshold = judged([fold("a", 0), fold("b", 0.875)], whole)
    # All of b passes a's threshold of 0.75, and half of it is wrong. Over half of a passes b's.
    assert (figures.scores.films, figures.ok_share) == (200, pytest.approx(0.78, abs=0.03))
    assert figures.ok_accuracy == pytest.approx(0.68, abs=0.03)
    assert 0.83 < threshold < 0.875


def test_a_model_carries_its_score_at_new_sources_and_a_report_gives_it_on_request(own, tmp_path):
    for at, source in enumerate("xy"):
        import_films(
            own, class_folders(tmp_path / source, 20, seed=500 + 50 * at), "two", source=source
        )
    manifest = train(own, dataset="two", new_sources="each", epochs=5)
    assert manifest.new_sources.left_out == (("x",), ("y",))
    assert manifest.new_sources.scores.films == manifest.test.films
    plain = train(own, dataset="two", epochs=5)
    assert (plain.sha256, plain.new_sources) == (manifest.sha256, None)
    ((evaluation, _),) = evaluate(own, [str(plain.ref)], "two")
    assert at_new_sources(own, evaluation, "x, y", Monitor()) == manifest.new_sources
    assert not list(own.checkpoints.iterdir())


@given(st.lists(st.integers(20, 300), min_size=4, max_size=4))
def test_sources_are_drawn_by_the_root_of_their_size_within_even_classes(sizes):
    targets, sources = np.repeat([0, 0, 1, 1], sizes), np.repeat(["a", "b", "b", "c"], sizes)
    sampler = Sampler(RECIPES["robust"], targets, sources.tolist())
    rows = np.concatenate(sampler.batches(np.random.default_rng(0), 2, len(targets)))
    roots = np.sqrt(sizes).reshape(2, 2)
    wanted = (roots / roots.sum(axis=1, keepdims=True)).ravel() * len(rows) / 2
    assert np.bincount(np.repeat(range(4), sizes)[rows]) == pytest.approx(wanted, abs=1.01)
    hints = sampler.hints[[0, sizes[0], -1]] @ [1, -1]
    assert hints[0] > hints[1] > hints[2]
