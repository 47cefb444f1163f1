from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.models.head import Readout
from core.training.snapshot import Item, Snapshot
from core.training.summary import Summary, summarise


def films(rows):
    return [
        Item(f"{at:04}", label, "train", group, source, b"")
        for at, (label, group, source) in enumerate(rows)
    ]


FILMS = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 40), st.sampled_from("xy")), min_size=1
).map(films)


@given(FILMS, st.randoms())
def test_the_hash_follows_the_labels_and_not_the_order_of_import(items, random):
    others = [film._replace(group=99 - film.group) for film in random.sample(items, len(items))]
    assert Snapshot.of([], items).hash == Snapshot.of([], others).hash
    others[0] = others[0]._replace(label="d")
    assert Snapshot.of([], items).hash != Snapshot.of([], others).hash


@given(FILMS, st.sampled_from([2, 5, 10]), st.integers(0, 9))
def test_folds_test_each_film_once_and_never_split_a_patient(items, count, seed):
    folds = [Snapshot.of([], items).drawn(1 / count, 0.1, seed, at) for at in range(count)]
    assert sorted(f.digest for fold in folds for f in fold.side("test")) == [
        f.digest for f in items
    ]
    for fold in folds:
        assert len({(f.group, f.split) for f in fold.films}) == len({f.group for f in items})


def test_a_drawn_split_has_its_shares_of_each_class():
    items = films(("ab"[at % 5 == 0], at, "x") for at in range(1000))
    drawn = Snapshot.of([], items).drawn(0.25, 0.1, seed=3)
    counts = Counter((film.label, film.split) for film in drawn.films)
    assert [counts[key, side] for key in "ab" for side in ("val", "test")] == [80, 200, 20, 50]


@given(FILMS)
def test_no_relative_of_a_source_that_is_left_out_is_trained_on(items):
    source = items[0].source
    left = Snapshot.of([], items).leaving_out([source])
    assert len(left.side("test")) == sum(film.source == source for film in items)
    assert not {f.group for f in left.side("test")} & {f.group for f in left.side("train")}


def test_a_summary_has_the_films_spread_and_is_none_of_them():
    rng = np.random.default_rng(0)
    pooled = (rng.normal(size=(1200, 300)) * np.arange(1, 301) + 5).astype(np.float32)
    items = films(("ab"[at % 2], at, "x") for at in range(1200))
    summary = Summary.of(summarise(Readout(pooled, pooled[:, :2]), items, "ab"))
    blends = summary.readout.pooled
    assert np.bincount(summary.targets).tolist() == [150, 150]
    assert blends.std(axis=0)[20:] == pytest.approx(pooled.std(axis=0)[20:], rel=0.2)
    assert abs(np.corrcoef(blends, pooled)[:300, 300:]).max() < 0.5
    assert summarise(Readout(pooled[:6], pooled[:6, :2]), items[:6], "ab") == {}
